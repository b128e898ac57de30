"""How many elements each tensor has, where a free batch size counts as one."""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from tb_varhide.model.costs import Unknown
from tb_varhide.model.inputs import CONTROL
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.tensors import Shape, output_shapes

Tensor = tuple[int, int]  # node, port


class Sizes:
    """A free size need not be the batch: `reshape(x, [-1, 8])` of `?x5x8` gives `?x8`, whose `?` is five.

    So the product of a tensor's free sizes is followed from the inputs on.
    """

    def __init__(self, program: Program) -> None:
        self._program, self._graph, self._table = program, program.graph, program.costs()
        self._shapes: dict[int, list[Shape | None]] = {}
        self._free: dict[Tensor, Fraction | None] = {}

    def shapes(self, node: int) -> list[Shape | None]:
        if node not in self._shapes:
            variable = self._program.carriers.get(node)
            stated = variable and variable.facts.shape
            # A handle's own shape is that of a scalar.
            self._shapes[node] = [stated] if stated else output_shapes(self._graph.definition(node))
        return self._shapes[node]

    def shape(self, tensor: Tensor) -> Shape | None:
        shapes = self.shapes(tensor[0]) if tensor[0] >= 0 else []
        return shapes[tensor[1]] if tensor[1] < len(shapes) else None

    def size(self, tensor: Tensor) -> int:
        shape = self.shape(tensor)
        if shape is not None and -1 not in shape:
            return math.prod(shape)
        if shape is None or (free := self._free_part(tensor)) is None:
            raise Unknown
        return int(free * _fixed_part(shape))

    def inputs(self, node: int) -> list[Tensor]:
        return [tensor for tensor in self._graph.tensors_into(node) if tensor[1] != CONTROL]

    @cached_property
    def _only_batch_is_free(self) -> bool:
        shapes = [
            shape for node in self._program.kinds.nodes(Kind.INPUT) for shape in self.shapes(node) if shape
        ]
        return any(shape[0] < 0 for shape in shapes) and not any(-1 in shape[1:] for shape in shapes)

    def _free_part(self, last: Tensor) -> Fraction | None:
        pending, entered = [last], set()
        while pending:
            tensor = pending[-1]
            sources = [own for own in self.inputs(tensor[0]) if -1 in (self.shape(own) or ())]
            is_join = self._graph.ops[tensor[0]] in self._table.joins
            waiting = [own for own in (sources if is_join else sources[:1]) if own not in self._free]
            if waiting and tensor not in entered:  # a loop comes back to itself
                entered.add(tensor)
                pending += waiting
            else:
                self._free.setdefault(tensor, self._from_sources(tensor, sources))
                pending.pop()
        return self._free[last]

    def _from_sources(self, tensor: Tensor, sources: list[Tensor]) -> Fraction | None:
        node, shape = tensor[0], self.shape(tensor) or ()
        op, fixed = self._graph.ops[node], _fixed_part(shape) or 1
        is_join, growth = op in self._table.joins, self._table.growth(node)
        if growth is None or None in map(self._free.get, sources if is_join else sources[:1]):
            return None
        if not sources:  # an input, noise for each example, or what a loop has stacked
            is_batch = -1 not in shape[1:] or (shape.count(-1) == 1 and self._only_batch_is_free)
            return Fraction(1) if is_batch else None
        if self._program.kinds.has(node, Kind.SPLIT) and fixed == _fixed_part(self.shape(sources[0]) or ()):
            return None  # along the free axis
        try:
            if op in self._table.reshapes:
                return Fraction(self.size(self.inputs(node)[0]), fixed)
            if is_join:
                return Fraction(sum(self.size(own) for own in self.inputs(node) if self.shape(own)), fixed)
            if shape.count(-1) == (self.shape(sources[0]) or ()).count(-1):
                return growth * (self._free[sources[0]] or 0)
            if self._program.kinds.has(node, Kind.APPLY):  # rows of unknown length, by a matrix
                rows, matrix = self.inputs(node)[:2]
                return Fraction(self.size(rows) * shape[-1] ** 2, fixed * self.size(matrix))
        except (Unknown, ValueError, IndexError, ZeroDivisionError):
            pass
        return None


@dataclass(frozen=True)
class SizedTensor:
    sizes: Sizes
    tensor: Tensor

    @property
    def shape(self) -> Shape:
        if (shape := self.sizes.shape(self.tensor)) is None:
            raise Unknown
        return shape

    @property
    def size(self) -> int:
        return self.sizes.size(self.tensor)

    def dim(self, axis: int) -> int:
        if not -len(self.shape) <= axis < len(self.shape) or self.shape[axis] < 0:
            raise Unknown
        return self.shape[axis]


def _fixed_part(shape: Shape) -> int:
    return math.prod(size for size in shape if size >= 0)
