"""PyTorch's op types. A log spells one `aten::linear`, and a live recording `linear`."""

from __future__ import annotations

import re
from functools import lru_cache

from tb_varhide.model.graph import Graph, spread
from tb_varhide.model.kinds import Kind, Kinds

FRAMEWORK = "pytorch"

# The node types of a live recording that are no function of PyTorch's.
INPUT = "Input"
OUTPUT = "Output"
CONSTANT = "Constant"
PARAMETER = "Parameter"
BUFFER = "Buffer"
GRADIENT = "gradient"  # a tensor's `grad`
DERIVATIVE = "derivative"  # an `autograd.grad` that the model or its loss goes on with
OPTIMIZE = "optimize"  # all that an optimizer does to one weight
CHOICE = "choice"  # of a conditional, whose branches meet in a JOIN
JOIN = "join"
TO_PYTHON = "to_python"  # `item`, `tolist` or a test of truth, whose result may decide anything

ARGUMENTS_ATTR = "arguments"  # those that are no tensors, as text
BRANCH_ATTR = "branch"  # the CHOICE nodes around a node, and which way of each it lies on
ROUNDS_ATTR = "rounds"  # how often a loop ran an op that is recorded once; "?" if it was cut short
BACKWARD = ("backward", "grad")

LOGGED_IO = "IO Node"
GET_ATTR = "prim::GetAttr"

_NAMES = {
    Kind.INPUT: INPUT,
    Kind.OUTPUT: f"{OUTPUT} output",
    Kind.CONSTANT: f"{CONSTANT} arange linspace eye zeros ones full empty tensor scalar_tensor",
    Kind.RANDOM: """rand randn randint randperm rand_like randn_like randint_like normal normal_ uniform_
        bernoulli_ exponential_ random_""",
    Kind.SHAPE: "zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty new_tensor",
    Kind.SHAPE | Kind.PLUMBING: "size numel dim len Shape",
    Kind.PLUMBING: """ListConstruct TupleConstruct DictConstruct TupleUnpack TupleIndex NumToTensor Int
        ScalarImplicit""",
    Kind.PLUMBING | Kind.SLICE: "ListUnpack",
    Kind.PASS: "detach clone contiguous alias",
    Kind.APPLY: "matmul rmatmul mm bmm mv addmv baddbmm einsum tensordot MatMul",
    Kind.APPLY | Kind.LAYER: """linear bilinear addmm embedding embedding_bag convolution convolution_mode
        conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d batch_norm layer_norm
        group_norm instance_norm rms_norm prelu lstm gru rnn_tanh rnn_relu lstm_cell gru_cell rnn_tanh_cell
        rnn_relu_cell linear_dynamic linear_dynamic_fp16 linear_relu linear_relu_dynamic conv2d_relu
        embedding_byte embedding_bag_byte quantized_lstm quantized_gru
        multi_head_attention_forward native_multi_head_attention transformer_encoder_layer_fwd
        Conv ConvTranspose Gemm BatchNormalization LSTM GRU RNN""",
    Kind.LAYER: TO_PYTHON,
    Kind.MIX: "lerp",
    Kind.SUM: "add add_ Add",
    Kind.SUM | Kind.DIFFERENCE: "sub sub_ subtract rsub Sub",
    Kind.DIFFERENCE: """pairwise_distance cosine_similarity cdist dist triplet_margin_loss
        cosine_embedding_loss""",
    Kind.REDUCE: "sum mean norm linalg_norm linalg_vector_norm vector_norm",
    Kind.ATTEND: "scaled_dot_product_attention flex_attention",
    Kind.SLICE: "getitem select slice narrow",
    Kind.SPLIT: "split split_with_sizes chunk unsafe_chunk tensor_split unbind",
    Kind.JUNCTION: JOIN,
    Kind.OPAQUE: "If Loop CallMethod CallFunction PythonOp",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_WRITES = dict.fromkeys(("copy_", "set_", "fill_", "zero_"), Kind.ASSIGN) | {"lerp_": Kind.MIX}
IN_PLACE_OPERATORS = frozenset(
    f"__i{name}__" for name in ["add", "sub", "mul", "truediv", "pow", "and", "or", "xor"]
)
_SEVERAL_RESULTS = re.compile(
    "lstm|gru|rnn_tanh|rnn_relu|lstm_cell|embedding_bag|native_.*|pack_padded_sequence|pad_packed_sequence|max|min"
    "|topk|sort|median|kthvalue|(var|std)_mean|unique.*|.*_with_indices|adaptive_max_pool.d|(linalg_)?(svd|qr|eigh)"
)


def is_logged_op(op: str) -> bool:
    return op == LOGGED_IO or op.startswith(("aten::", "prim::", "onnx::"))


@lru_cache(maxsize=4096)
def short_name(op: str) -> str:
    """`aten::_convolution` gives `convolution`, and `__and__` gives `and`; `add_` keeps its mark."""
    name = op.rpartition("::")[2]
    return (name.strip("_") if name.endswith("__") else name.lstrip("_")) or "op"


def kind_of(op: str) -> Kind:
    return _KINDS.get(short_name(op), Kind.NONE)


def has_several_results(op: str) -> bool:
    return _SEVERAL_RESULTS.fullmatch(short_name(op)) is not None


@lru_cache(maxsize=4096)
def is_in_place(op: str) -> bool:
    name = short_name(op)
    return name.endswith("_") or name == "setitem"


def mark_position_codes(graph: Graph, kinds: Kinds, variable_nodes: list[int]) -> None:
    """Positions are data, though `arange` makes them: rotary frequencies are applied where they meet them."""
    if ranges := graph.with_op(op for op in graph.by_op if short_name(op) == "arange"):
        sizes = kinds.flags(Kind.SHAPE)
        weighted = spread(variable_nodes, graph.consumers, sizes)
        positions = spread(ranges, graph.consumers, sizes | weighted) & ~weighted
        meeting = graph.targets[graph.is_data & positions[graph.sources] & weighted[graph.targets]]
        kinds.set([node for node in meeting.tolist() if short_name(graph.ops[node]) == "mul"], Kind.LAYER)


def mark_writes(graph: Graph, kinds: Kinds, variable_nodes: list[int]) -> None:
    """An op that works in place is a write only where its first input is a variable."""
    for variable in variable_nodes:
        for node in graph.consumers[variable]:
            op = graph.ops[node]
            if graph.inputs[node][0] != variable:
                continue
            if op == OPTIMIZE:
                kinds.set([node], Kind.WRITE | Kind.OPTIMIZE)
            elif is_in_place(op):
                kinds.set([node], Kind.WRITE | _WRITES.get(short_name(op), Kind.NONE))
