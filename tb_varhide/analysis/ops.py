"""All that the analysis knows about op types. An op that is not here is an ordinary computation."""

from __future__ import annotations

import re
from collections.abc import Callable

from tb_varhide.model.graph import Graph


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _pattern(text: str) -> Callable[[str], bool]:
    compiled = re.compile(text, re.VERBOSE)
    return lambda op: compiled.fullmatch(op) is not None


VARIABLES = _words("Variable VariableV2 VarHandleOp _VarHandlesOp")
ARGUMENTS = _words("Placeholder PlaceholderV2 _Arg")  # variables too, when they are resources used as such

# These hand input 0 on unchanged: a handle, a reference or a freshly read value.
CARRIERS = _words("ReadVariableOp Identity RefIdentity Enter RefEnter Switch RefSwitch")
SWITCHES = _words("Switch RefSwitch")
# A handle survives these too, but what leaves them may as well be another tensor.
RELAYS = _words("Merge RefMerge NextIteration RefNextIteration Exit RefExit")
# Where the results of alternative branches or of a loop meet.
JUNCTIONS = _words("Merge RefMerge If StatelessIf Case StatelessCase While StatelessWhile IdentityN _Retval")

ASSIGNS = _words("Assign AssignVariableOp AssignVariableXlaConcatND")
is_optimizer_step = _pattern(r"(Resource)?(Sparse)?Apply[A-Z]\w*")
is_random_state_step = _pattern(
    r"Rng(ReadAnd)?Skip | Stateful(Uniform|StandardNormal|TruncatedNormal|Random)\w*"
)
_is_other_write = _pattern(
    r"""Assign(Add|Sub)(VariableOp)? | (Resource)?(StridedSliceAssign|CountUpTo)
    | (Resource)?Scatter(Nd)?(Update|Add|Sub|Mul|Div|Min|Max)"""
)
INITIALIZED_CHECKS = _words("VarIsInitializedOp IsVariableInitialized")
_READS = _words(
    """ReadVariableOp _ReadVariablesOp ResourceGather ResourceGatherNd VariableShape VarIsInitializedOp
    ReadVariableXlaSplitND DisableCopyOnRead"""
)

is_input = _pattern(
    r"""Placeholder(V2|WithDefault)? | _Arg | IteratorGetNext\w* | MultiDeviceIteratorGetNext\w*
    | QueueDequeue\w* | ReaderRead\w* | InfeedDequeue\w* | (Ordered)?(Map)?Unstage\w* | InputLayer"""
)
is_dataset = _pattern(r"\w+Dataset(V\d)?")
# Each of these applies its weights once, whatever else the layer does with them.
is_layer_op = _pattern(
    r"""(Batch|Sparse|SparseTensorDense)?MatMul(V\d)? | Einsum | Conv([23]D)? | Conv[23]DBackpropInput(V2)?
    | DepthwiseConv2dNative | (Resource)?Gather(V2|Nd)? | BiasAdd(V1)? | CudnnRNN(V\d)?
    | LSTMBlockCell | BlockLSTM(V2)? | GRUBlockCell"""
)
SHAPE_READERS = _words("Shape ShapeN Size Rank VariableShape ZerosLike OnesLike")
SLICERS = _words("StridedSlice Slice")
SPLITTERS = _words("Split SplitV Unpack")
REDUCTIONS = _words("Sum Mean L2Loss EuclideanNorm Max")
SUMS = _words("Add AddV2 AddN Sub")
# The forward pass keeps values for the backward pass with these.
GRADIENT_STORES = _words("StackPush StackPushV2 TensorListPushBack OptionalFromValue")

# Conv2DBackpropInput is absent: it is also the forward op of a transposed convolution.
is_gradient_op = _pattern(
    r"""\w+Grad(V\d|WithArgmax)? | \w+BackpropFilter(V2)? | \w+Backprop(V\d)?
    | BroadcastGradientArgs | SymbolicGradient"""
)
# From the constant 1 that starts a backward pass to the Reshape in the gradient of a sum or mean.
GRADIENT_SEED_STEPS = _words("Fill Identity Mul Neg RealDiv DivNoNan Reshape Cast Sum")

RESTORES = _words("Restore RestoreV2 RestoreSlice")
SAVES = _words("Save SaveV2 SaveSlices MergeV2Checkpoints")
is_summary = _pattern(r"\w*Summary(V2)? | \w*SummaryWriter | CreateSummary\w+Writer")

# Scopes that TensorFlow's own composite ops open. They lie within a layer, and are no layers themselves.
OP_SCOPES = _words(
    """Tensordot batchnorm moments embedding_lookup embedding_lookup_sparse einsum while cond then else branch
    AssignMovingAvg AssignNewValue
    BiasAdd MatMul Cast Read Identity Reshape Gather GatherV2 ExpandDims Shape Regularizer Initializer
    stateless_dropout stateless_random_uniform stateless_random_normal random_uniform random_normal
    PartitionedCall StatefulPartitionedCall squeeze_batch_dims"""
)


def is_write(op: str) -> bool:
    """Whether the op changes the variable that is its first input."""
    return op in ASSIGNS or _is_other_write(op) or is_optimizer_step(op) or is_random_state_step(op)


def needs_variable(op: str) -> bool:
    """Whether a resource that this op takes must be a variable."""
    return op in _READS or is_write(op)


def nodes_where(graph: Graph, test: Callable[[str], bool]) -> list[int]:
    return graph.with_op(filter(test, graph.by_op))
