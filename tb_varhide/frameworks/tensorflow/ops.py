"""TensorFlow's op types. An op that is not here is an ordinary computation."""

from __future__ import annotations

import re
from functools import cache

from tb_varhide.model.kinds import Kind

VARIABLES = ("Variable", "VariableV2", "VarHandleOp", "_VarHandlesOp")
REFERENCES = ("Variable", "VariableV2")
ARGUMENTS = ("Placeholder", "PlaceholderV2", "_Arg")  # variables too, when they are resources used as such
REPLICATED = ("TPUReplicatedInput", "TPUPartitionedInput", "TPUPartitionedInputV2")  # copies in, one out
# A handle survives these, but what leaves them may as well be another tensor.
RELAYS = ("Merge", "RefMerge", "NextIteration", "RefNextIteration", "Exit", "RefExit")

_PYTHON = r"PyFunc(Stateless)? | EagerPyFunc"
_COMPILED = r"XlaCallModule | XlaLaunch(V2)? | _XlaRun | TPUExecute\w* | TRTEngineOp"
_CONVOLUTION = r"Conv([23]D)? | Conv[23]DBackpropInput(V2)? | DepthwiseConv2dNative"
_RECURRENT = r"CudnnRNN(V\d)? | LSTMBlockCell | BlockLSTM(V2)? | GRUBlockCell"
_ASSIGN = r"Assign | AssignVariableOp | AssignVariableXlaConcatND"
_OPTIMIZE = r"(Resource)?(Sparse)?Apply[A-Z]\w*"
_ADVANCE = r"Rng(ReadAnd)?Skip | Stateful(Uniform|StandardNormal|TruncatedNormal|Random)\w*"

_PATTERNS = {
    Kind.INPUT: r"""Placeholder(V2|WithDefault)? | _Arg | (MultiDevice)?IteratorGetNext\w* | QueueDequeue\w*
        | ReaderRead\w* | InfeedDequeue\w* | (Ordered)?(Map)?Unstage\w*""",
    Kind.RANDOM: rf"(Stateless)?(Random(?!Shuffle|Dataset)\w+ | \w*TruncatedNormal\w*) | {_ADVANCE}",
    Kind.CONSTANT: r"Const",
    Kind.SHAPE: r"Shape | ShapeN | Size | Rank | VariableShape | ZerosLike | OnesLike",
    Kind.PASS: rf"ReadVariableOp | (Ref)?(Identity|Enter|Switch) | {'|'.join(REPLICATED)}",
    Kind.SWITCH: r"(Ref)?Switch",
    Kind.JUNCTION: r"(Ref)?Merge | (Stateless)?(If|Case|While) | IdentityN",
    Kind.OUTPUT: r"_Retval",
    Kind.WAIT: r"NoOp",
    Kind.APPLY: rf"""(Batch|Sparse|SparseTensorDense)?MatMul(V\d)? | Einsum | (Resource)?Gather(V2|Nd)?
        | BiasAdd(V1)? | {_CONVOLUTION} | {_RECURRENT}""",
    Kind.LAYER: rf"BiasAdd(V1)? | FusedBatchNorm(V\d)? | {_CONVOLUTION} | {_RECURRENT}",
    Kind.BIAS: r"BiasAdd(V1)?",
    Kind.SUM: r"Add | AddV2 | Sub",
    Kind.TOTAL: r"AddN",
    Kind.DIFFERENCE: r"Sub | SquaredDifference",
    Kind.REDUCE: r"Sum | Mean | L2Loss | EuclideanNorm | Max",
    Kind.SLICE: r"StridedSlice | Slice",
    Kind.SPLIT: r"Split | SplitV | Unpack",
    Kind.OPAQUE: rf"{_PYTHON} | {_COMPILED}",
    Kind.READ: r"""ReadVariableOp | _ReadVariablesOp | ResourceGather(Nd)? | VariableShape
        | VarIsInitializedOp | ReadVariableXlaSplitND | DisableCopyOnRead""",
    Kind.WRITE: rf"""{_ASSIGN} | {_OPTIMIZE} | {_ADVANCE} | Assign(Add|Sub)(VariableOp)?
        | (Resource)?(StridedSliceAssign | CountUpTo | Scatter(Nd)?(Update|Add|Sub|Mul|Div|Min|Max))""",
    Kind.ASSIGN: _ASSIGN,
    Kind.OPTIMIZE: _OPTIMIZE,
    Kind.ADVANCE: _ADVANCE,
    Kind.CHECK: r"VarIsInitializedOp | IsVariableInitialized",
    Kind.STORE: r"StackPush(V2)? | TensorListPushBack | OptionalFromValue",
    Kind.SAVE: r"Save | SaveV2 | SaveSlices | MergeV2Checkpoints",
    Kind.RESTORE: r"Restore | RestoreV2 | RestoreSlice",
    Kind.SUMMARY: r"\w*Summary(V2)? | \w*SummaryWriter | CreateSummary\w+Writer",
    Kind.DATASET: r"\w+Dataset(V\d)?",
}

# Models also use the gradients of a pooling, a resize and a convolution's input, to scale up.
_GRADIENT = r"""(?!\w*(Pool|Resize))\w+Grad(V\d)? | \w+BackpropFilter(V2)? | \w+Backprop(V\d)?
    | SymbolicGradient"""


@cache
def kind_of(op: str) -> Kind:
    return Kind(sum(kind for kind, pattern in _PATTERNS.items() if _matches(pattern, op)))


def is_gradient(op: str) -> bool:
    return _matches(_GRADIENT, op)


def runs_python(op: str) -> bool:
    return _matches(_PYTHON, op)


def needs_variable(op: str) -> bool:
    """Whether a resource that this op takes must be a variable."""
    return bool(kind_of(op) & (Kind.READ | Kind.WRITE))


def _matches(pattern: str, op: str) -> bool:
    return re.fullmatch(pattern, op, re.VERBOSE) is not None
