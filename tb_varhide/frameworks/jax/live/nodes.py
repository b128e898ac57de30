"""A GraphDef under construction, whose scopes and nodes are named as they come."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.live.holders import numbered
from tb_varhide.model.inputs import format_input
from tb_varhide.model.names import join
from tb_varhide.model.recording import mark_call

_DTYPES = {"float16": "half", "float32": "float", "float64": "double"}
_LONGEST_SETTING = 200


@dataclass(frozen=True, eq=False)
class Call:
    module: int
    names: Callable[[], Iterator[str]]


@dataclass(eq=False)
class Scope:
    path: str = ""
    outer: Scope | None = None
    call: Call | None = None
    is_marked: bool = False
    _calls: dict[tuple[Call, object], Scope] = field(default_factory=dict)
    _taken: set[str] = field(default_factory=set)
    _untried: dict[object, Iterator[str]] = field(default_factory=dict)

    def claim(self, name: str) -> str:
        return self._first_free(name, numbered(name))

    def inner(self, name: str) -> Scope:
        return Scope(self.claim(name), self)

    def of_call(self, call: Call, site: object) -> Scope:
        """JAX traces a function once, so one `Call` within it is another at each `site` that calls it."""
        if (call, site) not in self._calls:
            self._calls[call, site] = Scope(self._first_free(call.module, call.names()), self, call)
        return self._calls[call, site]

    def lineage(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer

    def _first_free(self, key: object, names: Iterator[str]) -> str:
        name = next(name for name in self._untried.setdefault(key, names) if name not in self._taken)
        self._taken.add(name)
        return join(self.path, name)


@dataclass(frozen=True)
class Tensor:
    name: str  # as an input string
    scope: Scope  # of its node


class Nodes:
    def __init__(self) -> None:
        self.graph_def = GraphDef()
        self.top = Scope()

    def add(
        self,
        scope: Scope,
        name: str,
        op: str,
        inputs: Sequence[Tensor],
        types: Sequence[Any],
        settings: Mapping[str, object] | None = None,
    ) -> list[Tensor]:
        """`name` is a full name that has been claimed. `types` are JAX's abstract values of the results."""
        node = self.graph_def.node.add(name=name, op=op, input=[tensor.name for tensor in inputs])
        _describe(node, types, settings or {})
        for around in scope.lineage():
            if around.is_marked:
                break
            around.is_marked = True
            if around.call:
                mark_call(node, around.call.module, name.count("/") - around.path.count("/"))
        return [Tensor(format_input(name, port), scope) for port in range(len(types))]


def _describe(node: NodeDef, types: Sequence[Any], settings: Mapping[str, object]) -> None:
    for key, value in settings.items():
        if isinstance(value, bool):
            node.attr[key].b = value
        # An object's default text holds its address, which would differ from run to run.
        elif value is not None and len(text := str(value)) <= _LONGEST_SETTING and " at 0x" not in text:
            node.attr[key].s = text.encode()
    for own in types:
        shape = node.attr["_output_shapes"].list.shape.add()
        for size in getattr(own, "shape", ()):
            shape.dim.add(size=size if isinstance(size, int) else -1)
    dtype = str(getattr(types[0], "dtype", "")) if types else ""
    if number := getattr(types_pb2, f"DT_{_DTYPES.get(dtype, dtype).upper()}", None):
        node.attr["T" if node.input else "dtype"].type = number
