"""What an op does, in terms that hold for every framework. An op of no kind is an ordinary computation."""

from __future__ import annotations

from collections.abc import Callable
from enum import IntFlag, auto

import numpy as np

from tb_varhide.model.graph import Flags, Graph, members


class Kind(IntFlag):
    NONE = 0

    # Where values come from.
    INPUT = auto()  # the model's data
    RANDOM = auto()  # a draw: noise, which is no data and carries nothing of its seed
    CONSTANT = auto()
    SHAPE = auto()  # takes only the shape of its input

    # How they move.
    PASS = auto()  # hands input 0 on unchanged
    SWITCH = auto()  # to the branch that input 1 chooses, by port
    JUNCTION = auto()  # where the results of branches or of a loop meet
    OUTPUT = auto()
    PLUMBING = auto()  # lists, tuples and size arithmetic, which are drawn within their consumers
    WAIT = auto()  # only gathers control edges

    # Computations.
    APPLY = auto()  # applies a weight once, as a product or a lookup does
    LAYER = auto()  # its result is an activation, even where all its inputs are made of weights
    BIAS = auto()
    SUM = auto()  # adds or subtracts two values
    TOTAL = auto()  # adds any number of like values, such as gradients or penalties
    MIX = auto()  # gives a point between two values
    DIFFERENCE = auto()  # compares two values
    REDUCE = auto()
    ATTEND = auto()
    SLICE = auto()  # takes the part that its further inputs name
    SPLIT = auto()  # gives a part on each port
    OPAQUE = auto()  # runs code that the graph does not show

    # Variables. A write changes the variable that is its input 0.
    READ = auto()
    WRITE = auto()
    ASSIGN = auto()  # a write that replaces the whole value
    OPTIMIZE = auto()  # a write that applies a gradient
    ADVANCE = auto()  # a write that steps a random generator
    CHECK = auto()  # asks whether a variable is initialized

    # Jobs around the model.
    STORE = auto()  # keeps a forward value for the backward pass
    SAVE = auto()
    RESTORE = auto()
    SUMMARY = auto()
    DATASET = auto()


class Kinds:
    """The kinds of each node of a graph. `flags` and `nodes` take a node that has any of the given kinds."""

    def __init__(self, graph: Graph, kind_of: Callable[[str], Kind]) -> None:
        self._bits = np.zeros(len(graph), np.uint64)
        for op, nodes in graph.by_op.items():
            if kind := kind_of(op):
                self._bits[nodes] = kind

    def set(self, nodes: list[int], kind: Kind) -> None:
        """For nodes whose op type does not tell."""
        self._bits[nodes] = kind

    def has(self, node: int, kind: Kind) -> bool:
        return bool(self._bits.item(node) & kind._value_)

    def flags(self, kind: Kind) -> Flags:
        flags: Flags = self._bits & np.uint64(kind) != 0
        return flags

    def nodes(self, kind: Kind) -> list[int]:
        return members(self.flags(kind))
