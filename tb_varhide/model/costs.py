"""What a framework tells of the work that its ops do. A multiply-add counts as two FLOPs."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.model.tensors import Shape


class Unknown(Exception):
    """The graph does not hold a size that a count needs."""


class Operand(Protocol):
    """A tensor that an op takes or gives. Each of these raises `Unknown` sooner than guess."""

    @property
    def shape(self) -> Shape:
        """With -1 for what is free."""

    @property
    def size(self) -> int:
        """Its elements, at a free batch size of one."""

    def dim(self, axis: int) -> int: ...


@dataclass(frozen=True)
class Op:
    definition: NodeDef
    inputs: Sequence[Operand]
    result: Operand


Formula = Callable[[Op], int]  # gives multiply-adds


@dataclass(frozen=True)
class CostTable:
    formula: Callable[[str], Formula | None] = lambda op: unknown  # None for an op without products
    reshapes: Container[str] = ()  # they keep the number of elements, and need no memory
    views: Container[str] = ()  # these need none either
    joins: Container[str] = ()  # their result has the elements of all their inputs
    # By what any other node multiplies a free size. None if that cannot be told, as for `Tile`.
    growth: Callable[[int], Fraction | None] = lambda node: Fraction(1)
    unpadded: Callable[[int], int] = lambda node: node  # the node that has this one's result, without padding
    rounds: Callable[[int], int | None] = lambda node: 1  # how often the loops around a node run it
    prunes_dead_code: bool = False  # a call that leads nowhere is never run


def unknown(op: Op) -> int:
    raise Unknown


def product(op: Op, left: int = 0) -> int:
    """Of the input at `left` with the next, over the last axis of the first."""
    return op.result.size * op.inputs[left].dim(-1)


def einsum(equation: str, op: Op) -> int:
    """From left to right. A step that sums over no index is elementwise, and counts for nothing.

    `bij,bjk->bik` takes b·i·j·k multiply-adds: the elements of its left side, times the `k` that only the
    right side has.
    """
    given, arrow, result = equation.replace(" ", "").partition("->")
    terms = given.split(",")
    if len(terms) != len(op.inputs):
        raise Unknown
    if not arrow:
        result = "..." + "".join(index for index in given if index.isalpha() and given.count(index) == 1)
    sizes = [_index_sizes(term, operand) for term, operand in zip(terms, op.inputs, strict=True)]
    total, left, elements = 0, sizes[0], op.inputs[0].size
    for place, right in enumerate(sizes[1:], 2):
        needed = {index for later in sizes[place:] for index in later} | set(result)
        summed = [index for index in left if index.isalpha() and index not in needed]
        elements *= _known(size for index, size in right.items() if left.get(index, 1) == 1)
        total += elements if any(index in right for index in summed) else 0
        left = {index: size for index, size in (right | left).items() if index not in summed}
        elements //= _known((sizes[place - 2] | right).get(index, 1) for index in summed) or 1
    return total


def _index_sizes(term: str, operand: Operand) -> dict[str, int]:
    """The axes of an ellipsis are numbered from the right, as they broadcast."""
    before, _, after = term.partition("...")
    hidden = [str(axis) for axis in range(len(operand.shape) - len(before) - len(after), 0, -1)]
    return dict(zip([*before, *hidden, *after], operand.shape, strict=False))


def _known(sizes: Iterable[int]) -> int:
    if min(every := list(sizes), default=0) < 0:
        raise Unknown
    return math.prod(every)
