"""The multiply-adds of PyTorch's ops, as its `FlopCounterMode` counts them."""

from __future__ import annotations

import math
import re
from functools import partial

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.model.costs import CostTable, Formula, Op, Unknown, einsum, product, unknown
from tb_varhide.model.graph import Graph
from tb_varhide.model.tensors import text_attr

_VIEWS = re.compile(
    r"view(_as)?|reshape(_as)?|flatten|unflatten|(un)?squeeze|t|T|mT|transpose|permute|expand(_as)?|movedim"
    rf"|swapaxes|updated|{ops.CHOICE}|{ops.TO_PYTHON}|setitem|.*_"
)


def cost_table(graph: Graph) -> CostTable:
    views = {op for op in graph.by_op if _VIEWS.fullmatch(ops.short_name(op))}
    return CostTable(_formula, views=views, rounds=partial(_rounds, graph))


def _rounds(graph: Graph, node: int) -> int | None:
    text = text_attr(graph.definition(node), ops.ROUNDS_ATTR) or "1"
    return int(text) if text.isdecimal() and len(text) < 19 else None


def _formula(op: str) -> Formula | None:
    name = ops.short_name(op)
    return next((formula for pattern, formula in _FORMULAS.items() if re.fullmatch(pattern, name)), None)


def _convolution(op: Op, *, is_transposed: bool = False) -> int:
    """The kernel is `out x in x ...`, or for a transposed one `in x out x ...`."""
    return (op.inputs[0] if is_transposed else op.result).size * (op.inputs[1].size // op.inputs[1].dim(0))


def _any_convolution(op: Op) -> int:
    flags = re.findall("True|False", text_attr(op.definition, ops.ARGUMENTS_ATTR))
    if not flags:
        raise Unknown
    return _convolution(op, is_transposed=flags[0] == "True")


def _attention(op: Op) -> int:
    query, key = op.inputs[:2]
    return (query.size + op.result.size) * key.dim(-2)


def _attention_layer(op: Op, *, length_axis: int) -> int:
    """Four projections around the attention."""
    projected = sum(operand.size for operand in (*op.inputs[:3], op.result))
    return projected * op.result.dim(-1) + 2 * op.result.size * op.inputs[1].dim(length_axis)


def _recurrent(op: Op, *, is_cell: bool) -> int:
    """Each position meets each matrix once. A cell's state is a matrix too, before the two weights."""
    if not (matrices := [operand.size for operand in op.inputs[1:] if len(operand.shape) == 2]):
        raise Unknown
    return op.inputs[0].size // op.inputs[0].dim(-1) * sum(matrices[-2:] if is_cell else matrices)


def _einsum(op: Op) -> int:
    equation = re.match(
        r"[A-Za-z.,\s]*?(->[A-Za-z.\s]*)?(?=$|, \()", text_attr(op.definition, ops.ARGUMENTS_ATTR)
    )
    if equation is None:
        raise Unknown
    return einsum(equation[0], op)


def _tensordot(op: Op) -> int:
    """With `k` elements summed over, the inputs have `m·k` and `k·n` elements, and the result `m·n`."""
    return math.isqrt(op.inputs[0].size * op.inputs[1].size * op.result.size)


_FORMULAS: dict[str, Formula] = {
    r"linear(_relu)?(_dynamic(_fp16)?)?|matmul|mm|bmm|mv|dot|(scaled_)?grouped_mm|scaled_mm|MatMul": product,
    r"addmm_?|baddbmm_?|addmv_?": partial(product, left=1),
    r"rmatmul": partial(product, left=1),
    r"conv[123]d(_relu)?": _convolution,
    r"conv_transpose[123]d": partial(_convolution, is_transposed=True),
    r"convolution": _any_convolution,
    r"scaled_dot_product_\w*attention\w*|flex_attention": _attention,
    r"multi_head_attention_forward": partial(_attention_layer, length_axis=0),
    r"native_multi_head_attention": partial(_attention_layer, length_axis=1),
    r"lstm|gru|rnn_(tanh|relu)": partial(_recurrent, is_cell=False),
    r"(lstm|gru|rnn_tanh|rnn_relu)_cell": partial(_recurrent, is_cell=True),
    r"einsum": _einsum,
    r"tensordot": _tensordot,
    r"bilinear|addbmm|chain_matmul|(linalg_)?multi_dot|convolution_mode|transformer_encoder_layer_fwd"
    r"|quantized_(lstm|gru)\w*|mkldnn_\w+|Conv\w*|Gemm|LSTM|GRU|RNN"
    rf"|cond|while_loop|scan|map_impl|associative_scan|TorchScript|{ops.DERIVATIVE}": unknown,
}
