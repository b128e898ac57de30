"""Nodes and calls in the order that they happen. They get their names at the end, when all are known."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.pytorch.naming import distinct
from tb_varhide.frameworks.pytorch.ops import BRANCH_ATTR
from tb_varhide.model.inputs import format_input
from tb_varhide.model.names import join
from tb_varhide.model.recording import mark_call
from tb_varhide.model.tensors import Shape

_SPECIAL = re.compile(r"[/:^]")  # in an input string


@dataclass(eq=False)
class Scope:
    name: str  # the wanted name at first, and the whole path after `Tape.finish`
    module: int | None = None
    parent: Scope | None = None
    children: list[Scope] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    taken: set[str] = field(default_factory=set)  # the names that its children want

    def is_within(self, outer: Scope) -> bool:
        return self is outer or (self.parent is not None and self.parent.is_within(outer))


@dataclass(eq=False)
class Node:
    name: str  # as that of a scope
    number: int
    scope: Scope
    inputs: list[Value]
    definition: NodeDef
    branches: tuple[tuple[Node, int], ...]
    is_consumed: bool = False


class Value(NamedTuple):
    node: Node
    port: int = 0

    def __str__(self) -> str:
        return format_input(self.node.name, self.port)


class Tape:
    def __init__(self) -> None:
        self.root = self.scope = Scope("")
        self._graph_def = GraphDef()
        self._nodes: list[Node] = []
        self._branches: tuple[tuple[Node, int], ...] = ()

    def enter(self, name: str, module: int | None) -> Scope:
        scope = Scope(name, module, self.scope)
        self.scope.children.append(scope)
        self.scope.taken.add(name)
        self.scope = scope
        return scope

    def leave(self) -> None:
        self.scope = self.scope.parent or self.root

    @contextmanager
    def branch(self, choice: Node, way: int) -> Iterator[None]:
        self._branches += ((choice, way),)
        try:
            yield
        finally:
            self._branches = self._branches[:-1]

    def add(
        self, op: str, inputs: list[Value], shapes: list[Shape], name: str = "", scope: Scope | None = None
    ) -> Node:
        if len(self._nodes) >= limits.MAX_NODES:
            raise VarhideError(f"the model runs more than {limits.MAX_NODES:,} ops")
        definition = self._graph_def.node.add(op=op)
        for shape in shapes:
            dims = definition.attr["_output_shapes"].list.shape.add().dim
            for size in shape:
                dims.add(size=size)
        node = Node(name or op, len(self._nodes), scope or self.scope, inputs, definition, self._branches)
        node.scope.nodes.append(node)
        self._nodes.append(node)
        for value in inputs:
            value.node.is_consumed = True
        return node

    def move(self, node: Node, scope: Scope, name: str) -> None:
        node.scope, node.name = scope, name
        scope.nodes.append(node)

    def finish(self) -> GraphDef:
        scopes = [self.root]
        for scope in scopes:
            scope.nodes = [node for node in dict.fromkeys(scope.nodes) if node.scope is scope]
            named: list[Scope | Node] = [*scope.children, *scope.nodes]
            wanted = [_SPECIAL.sub("_", item.name) or "unnamed" for item in named]
            for item, name in zip(named, distinct(wanted), strict=True):
                item.name = join(scope.name, name)
            scopes += scope.children
        for node in self._nodes:
            node.definition.name = node.name
            node.definition.input.extend(map(str, node.inputs))
            for choice, way in node.branches if node.inputs else ():
                node.definition.attr[BRANCH_ATTR].list.s.append(format_input(choice.name, way).encode())
        self._mark_calls(scopes)
        return self._graph_def

    def _mark_calls(self, scopes: list[Scope]) -> None:
        """A call that ran no op, as that of `nn.Identity`, leaves no trace."""
        inside: dict[Scope, Node] = {}
        for scope in reversed(scopes):
            if node := next(iter(scope.nodes), None) or inside.get(scope):
                if scope.parent:
                    inside[scope.parent] = node
                if scope.module is not None:
                    mark_call(node.definition, scope.module, node.name.count("/") - scope.name.count("/"))
