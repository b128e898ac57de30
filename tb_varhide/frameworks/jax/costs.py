"""The multiply-adds of JAX's primitives, and how often its loops run."""

from __future__ import annotations

from fractions import Fraction
from functools import cache

from tb_varhide.frameworks.jax import ops
from tb_varhide.model.costs import CostTable, Formula, Op, Unknown, unknown
from tb_varhide.model.program import Program
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.tensors import text_attr

_RESIZES = frozenset({"tile", "repeat", "pad", "iota"})


def cost_table(program: Program) -> CostTable:
    graph, scopes = program.graph, program.scopes
    loops = {scopes.of_node[node]: node for node in graph.with_op(("scan", "while"))}

    @cache
    def rounds_in(scope: int) -> int | None:
        outer = 1 if scope == ROOT else rounds_in(scopes.parents[scope])
        if outer is None or scope not in loops:
            return outer
        length = _number(text_attr(graph.definition(loops[scope]), "length"))
        return None if length is None else outer * length

    def growth(node: int) -> Fraction | None:
        may_resize = (
            graph.ops[node] in _RESIZES and ops.KEEPS_FREE_SIZES_ATTR not in graph.definition(node).attr
        )
        return None if may_resize else Fraction(1)

    return CostTable(
        _FORMULAS.get,
        reshapes={"reshape", "squeeze"},
        views={"broadcast_in_dim", "transpose"},
        joins={"concatenate"},
        growth=growth,
        rounds=lambda node: rounds_in(scopes.of_node[node]),
    )


def _product(op: Op) -> int:
    for key, operand in (ops.TERMS_PER_RESULT_ATTR, op.result), (ops.TERMS_PER_INPUT_ATTR, op.inputs[0]):
        if (terms := _number(text_attr(op.definition, key))) is not None:
            return operand.size * terms
    raise Unknown


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 19 else None


_FORMULAS: dict[str, Formula] = {
    "dot_general": _product,
    "conv_general_dilated": _product,
    "ragged_dot_general": unknown,
}
