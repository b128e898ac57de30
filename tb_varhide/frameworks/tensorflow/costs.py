"""The multiply-adds of TensorFlow's ops, and how often its loops run."""

from __future__ import annotations

import math
import re
from fractions import Fraction
from functools import cache, partial

from tb_varhide.model.constants import few_integers
from tb_varhide.model.costs import CostTable, Formula, Op, Unknown, einsum, unknown
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Graph, spread, walk
from tb_varhide.model.tensors import output_shape, text_attr

_RESHAPES = frozenset({"Reshape", "Squeeze", "ExpandDims"})
_JOINS = frozenset({"ConcatV2", "Concat", "Pack"})
_TO_BATCH, _FROM_BATCH = "SpaceToBatchND", "BatchToSpaceND"
_RESIZES = frozenset(
    {"Tile", "Where", "Unique", "UniqueV2", "Range", "DynamicPartition"}
    | {"CropAndResize", "NonMaxSuppressionV3", "NonMaxSuppressionV4", "ExtractImagePatches"}
)


def cost_table(expansion: Expansion) -> CostTable:
    graph = expansion.graph
    entries, exits = graph.with_op(("Enter", "RefEnter")), graph.with_op(("Exit", "RefExit"))
    in_frame = spread(entries, graph.consumers, graph.flags(exits))  # the loops of TensorFlow 1

    @cache
    def rounds_of(call: int | None) -> int | None:
        if call is None:
            return 1
        own = _length_of_scan(expansion, call) if expansion.calls[call].kind == "loop" else 1
        outer = rounds_of(expansion.caller.get(call))
        return None if own is None or outer is None else own * outer

    def rounds(node: int) -> int | None:
        return None if in_frame[node] else rounds_of(expansion.caller.get(node))

    growth, unpadded = partial(_growth, graph), partial(_unpadded, graph)
    return CostTable(
        _formula,
        _RESHAPES,
        joins=_JOINS,
        growth=growth,
        unpadded=unpadded,
        rounds=rounds,
        prunes_dead_code=True,
    )


def _growth(graph: Graph, node: int) -> Fraction | None:
    """A dilated convolution is a plain one between two ops that move blocks into the batch and back."""
    op = graph.ops[node]
    if op not in (_TO_BATCH, _FROM_BATCH):
        return None if op in _RESIZES else Fraction(1)
    blocks = [size for source in graph.inputs[node][1:2] for size in few_integers(graph.definition(source))]
    if min(blocks, default=0) < 1:
        return None
    return Fraction(math.prod(blocks)) if op == _TO_BATCH else Fraction(1, math.prod(blocks))


def _unpadded(graph: Graph, node: int) -> int:
    """Those blocks are padded to one size, and the padding is cut off when they are joined."""

    def onward(source: int) -> list[int]:
        return [taker for taker in graph.consumers[source] if graph.ops[taker] in ("Squeeze", _FROM_BATCH)]

    joins = (later for later in walk(node, onward) if graph.ops[later] == _FROM_BATCH)
    return next(joins, node) if "Conv" in graph.ops[node] else node


def _length_of_scan(expansion: Expansion, loop: int) -> int | None:
    """A recurrent layer or `map_fn` takes a slice of a tensor in each round. Other loops end as they will."""
    graph = expansion.graph
    for node in (node for node in graph.with_op(["TensorListGetItem"]) if expansion.caller.get(node) == loop):
        for source in graph.inputs[node][:1]:
            if graph.ops[source] == "TensorListFromTensor":
                shape = output_shape(
                    graph.definition(graph.inputs[source][0]), graph.tensors_into(source)[0][1]
                )
                return shape[0] if shape and shape[0] >= 0 else None
    return None


def _formula(op: str) -> Formula | None:
    return next((formula for pattern, formula in _FORMULAS.items() if re.fullmatch(pattern, op)), None)


def _matmul(op: Op) -> int:
    attrs = op.definition.attr
    left, right = (any(key in attrs and attrs[key].b for key in keys) for keys in _TRANSPOSES)
    try:
        return op.result.size * op.inputs[0].dim(-2 if left else -1)
    except Unknown:
        return op.result.size * op.inputs[1].dim(-1 if right else -2)


def _convolution(op: Op) -> int:
    return op.result.size * (op.inputs[1].size // op.inputs[1].dim(-1))


_TRANSPOSES = (("transpose_a", "adj_x"), ("transpose_b", "adj_y"))
_FORMULAS: dict[str, Formula] = {
    r"(Batch|Sparse)?MatMul(V\d)?": _matmul,
    r"Conv([23]D)?": _convolution,
    r"DepthwiseConv2dNative": lambda op: op.result.size * op.inputs[1].dim(0) * op.inputs[1].dim(1),
    r"Conv[23]DBackpropInput(V2)?": lambda op: (
        op.inputs[2].size * (op.inputs[1].size // op.inputs[1].dim(-1))
    ),
    r"Einsum": lambda op: einsum(text_attr(op.definition, "equation"), op),
    r"CudnnRNN(V\d)?|LSTMBlockCell|BlockLSTM(V2)?|GRUBlockCell|SparseTensorDenseMatMul"
    r"|(_Fused|Quantized|Xla)\w*(MatMul|Conv|Dot)\w*": unknown,
}
