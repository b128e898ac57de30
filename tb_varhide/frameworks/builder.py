"""The one builder of GraphDefs, for every source that has none of its own: PyTorch, JAX and Keras files.

Scopes and nodes ask for a name as they come, and get it in `finish`, when all are known. So with the layers
`dense`, called twice, and `dense_1`, the second call is `dense_2` whichever of them ran first.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, TypeAlias

from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.model.inputs import format_input
from tb_varhide.model.names import join
from tb_varhide.model.recording import Cut, mark_call, mark_cut
from tb_varhide.model.tensors import dtype_number

Shape = Sequence[int | None] | None  # None, or -1, for what is unknown
Attr: TypeAlias = str | bytes | bool | AttrValue

# These would open a scope, start a port or a control input, break a line, or cannot be stored in a proto.
_UNSAFE = re.compile(r"[/:^\x00-\x1f\ud800-\udfff]")
_LONGEST_NAME = 200


@dataclass(eq=False, slots=True)
class Scope:
    name: str  # that it asks for
    parent: Scope | None = None
    module: int | None = None  # of which it is a call, as a place in `Recording.modules`
    path: str = ""  # after `finish`

    def lineage(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent


@dataclass(eq=False, slots=True)
class Node:
    op: str
    inputs: list[Value]
    shapes: list[Shape]
    scope: Scope
    name: str | None  # that it asks for. None: its scope's own, as for a layer or a loop that is one node
    number: int
    attrs: dict[str, Attr] = field(default_factory=dict)
    dtype: str = ""  # of its first result
    cut: Cut | None = None
    is_consumed: bool = False
    path: str = ""  # after `finish`, as is `definition`
    definition: NodeDef = field(init=False)


class Value(NamedTuple):
    node: Node
    port: int = 0

    def __str__(self) -> str:
        return format_input(self.node.path, self.port)


class GraphBuilder:
    def __init__(self) -> None:
        self.root = Scope("")
        self.nodes: list[Node] = []
        self._scopes: list[Scope] = []

    def scope(self, name: str, parent: Scope, module: int | None = None) -> Scope:
        self._scopes.append(Scope(name, parent, module))
        return self._scopes[-1]

    def add(
        self, op: str, inputs: list[Value], shapes: list[Shape], scope: Scope, name: str | None = ""
    ) -> Node:
        """By default a node is named for its op."""
        if len(self.nodes) >= limits.MAX_NODES:
            raise VarhideError(f"the model runs more than {limits.MAX_NODES:,} ops")
        node = Node(op, inputs, shapes, scope, op if name == "" else name, len(self.nodes))
        self.nodes.append(node)
        for value in inputs:
            value.node.is_consumed = True
        return node

    def finish(self, reserved: Container[str] = ()) -> GraphDef:
        """No suffix makes a name one of `reserved`. A scope without nodes leaves no trace."""
        witnesses = self._witnesses()
        self._give_names(witnesses, reserved)
        graph_def, shapes_attr = GraphDef(), cache(_shapes_attr)
        for node in self.nodes:
            node.definition = graph_def.node.add(name=node.path, op=node.op, input=map(str, node.inputs))
            _describe(node, shapes_attr)
        for scope, node in witnesses.items():
            if scope.module is not None:
                mark_call(node.definition, scope.module, node.path.count("/") - scope.path.count("/"))
        return graph_def

    def _witnesses(self) -> dict[Scope, Node]:
        """A node within each scope that has any. One with inputs if possible, since others may be moved."""
        witnesses: dict[Scope, Node] = {}
        for node in sorted(self.nodes, key=lambda node: not node.inputs):
            scope: Scope | None = node.scope
            while scope is not None and scope not in witnesses:
                witnesses[scope], scope = node, scope.parent
        return witnesses

    def _give_names(self, used: Container[Scope], reserved: Container[str]) -> None:
        scopes = [scope for scope in self._scopes if scope in used]
        contents: dict[Scope | None, list[Scope | Node]] = {scope: [] for scope in (self.root, *scopes)}
        for scope in scopes:
            contents[scope.parent].append(scope)
        for node in self.nodes:
            if node.name is not None:
                contents[node.scope].append(node)
        for scope in (self.root, *scopes):  # each comes after its parent
            names = distinct_names([item.name or "" for item in contents[scope]], reserved)
            for item, name in zip(contents[scope], names, strict=True):
                item.path = join(scope.path, name)
        for node in self.nodes:
            if node.name is None:
                node.path = node.scope.path


def safe_name(name: str) -> str:
    """As one part of a node's name."""
    return _UNSAFE.sub("_", name[:_LONGEST_NAME]) or "unnamed"


def distinct_names(wanted: Sequence[str], reserved: Container[str] = ()) -> list[str]:
    """The first to want a name gets it, if it is safe. The others get a name that nobody wants.

    ["a:b", "a_b", "a_b", "a_b_1"] gives ["a_b_2", "a_b", "a_b_3", "a_b_1"].
    """
    safe = {name: safe_name(name) for name in wanted}
    unclaimed = {name for name, own in safe.items() if name == own}
    taken, suffixes, names = set(unclaimed), dict[str, int](), []
    for name in wanted:
        if name in unclaimed:
            unclaimed.remove(name)
        else:
            name = base = safe[name]
            while name in taken or (name != base and name in reserved):
                suffixes[base] = suffixes.get(base, 0) + 1
                name = f"{base}_{suffixes[base]}"
            taken.add(name)
        names.append(name)
    return names


def _describe(node: Node, shapes_attr: Callable[..., AttrValue]) -> None:
    attrs = node.definition.attr
    for key, value in node.attrs.items():
        if isinstance(value, bool):
            attrs[key].b = value
        elif isinstance(value, str | bytes):
            attrs[key].s = value.encode(errors="replace") if isinstance(value, str) else value
        else:
            attrs[key].CopyFrom(value)
    if node.shapes:
        attrs["_output_shapes"].CopyFrom(shapes_attr(*(s if s is None else tuple(s) for s in node.shapes)))
    if node.dtype and (number := dtype_number(node.dtype)):
        attrs["T" if node.inputs else "dtype"].type = number
    if node.cut:
        mark_cut(node.definition, node.cut)


def _shapes_attr(*shapes: Shape) -> AttrValue:
    attr = AttrValue()
    for shape in shapes:
        proto = attr.list.shape.add(unknown_rank=shape is None)
        for size in shape or ():
            proto.dim.add(size=-1 if size is None else size)
    return attr
