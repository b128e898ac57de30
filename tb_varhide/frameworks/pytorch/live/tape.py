"""A graph that is built as the code runs: it knows the call and the branch that are running."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.frameworks.builder import GraphBuilder, Node, Shape, Value
from tb_varhide.frameworks.pytorch.ops import BRANCH_ATTR, ROUNDS_ATTR


@dataclass
class Rounds:
    """Of a loop whose body is recorded once."""

    count: int | None = None


class Tape(GraphBuilder):
    def __init__(self) -> None:
        super().__init__()
        self.current = self.root
        self.branches: dict[
            Node, tuple[Value, ...]
        ] = {}  # the choices around a node, with its way as the port
        self._ways: tuple[Value, ...] = ()
        self._loops: dict[Node, list[Rounds]] = {}

    def note(self, op: str, inputs: list[Value], shapes: list[Shape], name: str = "") -> Node:
        node = self.add(op, inputs, shapes, self.current, name)
        if self._ways:
            self.branches[node] = self._ways
        return node

    @contextmanager
    def call(self, name: str, module: int) -> Iterator[None]:
        outer, self.current = self.current, self.scope(name, self.current, module)
        try:
            yield
        finally:
            self.current = outer

    @contextmanager
    def branch(self, choice: Node, way: int) -> Iterator[None]:
        outer, self._ways = self._ways, (*self._ways, Value(choice, way))
        try:
            yield
        finally:
            self._ways = outer

    @contextmanager
    def loop(self, rounds: Rounds) -> Iterator[None]:
        start = len(self.nodes)
        yield
        for node in self.nodes[start:]:
            self._loops.setdefault(node, []).append(rounds)

    def finish(self, reserved: Container[str] = ()) -> GraphDef:
        for node, loops in self._loops.items():
            node.attrs[ROUNDS_ATTR] = str(math.prod(loop.count or 0 for loop in loops) or "?")
        graph_def = super().finish(reserved)
        for node, ways in self.branches.items():
            if node.path and node.inputs:
                node.definition.attr[BRANCH_ATTR].list.s.extend(str(way).encode() for way in ways)
        return graph_def
