"""Function bodies, and the ops that call them."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import resources

from tensorboard.compat.proto.function_pb2 import FunctionDef, FunctionDefLibrary
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.model.expansion import Call, CallKind
from tb_varhide.model.graph import MISSING
from tb_varhide.model.inputs import parse_body_input

# op -> kind, the attrs that name its functions, and how many leading inputs the functions do not get.
CALLERS: dict[str, tuple[CallKind, tuple[str, ...], int]] = {
    "PartitionedCall": ("call", ("f",), 0),
    "StatefulPartitionedCall": ("call", ("f",), 0),
    "TPUPartitionedCall": ("call", ("f",), 0),
    "BatchFunction": ("call", ("f",), 0),
    "RemoteCall": ("call", ("f",), 1),
    "While": ("loop", ("body", "cond"), 0),
    "StatelessWhile": ("loop", ("body", "cond"), 0),
    "If": ("choice", ("then_branch", "else_branch"), 1),
    "StatelessIf": ("choice", ("then_branch", "else_branch"), 1),
    "Case": ("choice", ("branches",), 1),
    "StatelessCase": ("choice", ("branches",), 1),
}

ARGUMENT = -2  # as a source within a body; the port is then the argument's number


@dataclass(frozen=True)
class Body:
    """A function with its inputs resolved to (source, port), sources numbered within the body."""

    nodes: list[NodeDef]
    inputs: list[list[tuple[int, int]]]
    results: list[tuple[int, int]]


class Library:
    def __init__(self, library: FunctionDefLibrary) -> None:
        self._functions = {function.signature.name: function for function in library.function}
        self._bodies: dict[str, Body] = {}
        self._sizes: dict[str, int] = {}

    @property
    def calling_ops(self) -> set[str]:
        return {*CALLERS, *self._functions} if self._functions else set()

    def __contains__(self, name: str) -> bool:
        return name in self._functions

    def call_of(self, node: NodeDef) -> Call | None:
        """None unless `node` calls functions that are all in the library."""
        if node.op in self._functions:
            return Call("call", (("", node.op),), 0)
        if node.op not in CALLERS:
            return None
        kind, keys, skipped = CALLERS[node.op]
        if any(key not in node.attr for key in keys):
            return None
        if keys == ("branches",):
            found = [(f"branch_{i}", f.name) for i, f in enumerate(node.attr["branches"].list.func)]
        else:
            unscoped = ("f", "body")
            found = [
                ("" if k in unscoped else k.removesuffix("_branch"), node.attr[k].func.name) for k in keys
            ]
        known = found and all(name in self._functions for _, name in found)
        return Call(kind, tuple(found), skipped) if known else None

    def body(self, name: str) -> Body:
        if name not in self._bodies:
            self._bodies[name] = self._resolve(self._functions[name])
        return self._bodies[name]

    def expanded_size(self, call: Call, callers: tuple[str, ...] = ()) -> int:
        """How many nodes the call expands to, found without expanding it."""
        for _, name in call.functions:
            if name in callers:
                raise VarhideError(f"function {name!r} is recursive, so its calls cannot be expanded")
            if len(callers) >= limits.MAX_CALL_DEPTH:
                raise VarhideError(f"calls nest more than {limits.MAX_CALL_DEPTH} deep at function {name!r}")
            if name not in self._sizes:
                nodes = self._functions[name].node_def
                inner = filter(None, map(self.call_of, nodes))
                self._sizes[name] = len(nodes) + sum(self.expanded_size(c, (*callers, name)) for c in inner)
        return sum(self._sizes[name] for _, name in call.functions)

    def needed_by(self, nodes: Iterable[NodeDef]) -> set[str]:
        """The functions that `nodes` name, directly or through other functions."""
        queue, needed = list(nodes), set()
        for node in queue:
            for name in named_functions(node):
                if name in self._functions and name not in needed:
                    needed.add(name)
                    queue += self._functions[name].node_def
        return needed

    def _resolve(self, function: FunctionDef) -> Body:
        nodes = list(function.node_def)
        numbers = {node.name: number for number, node in enumerate(nodes)}
        arguments = {arg.name: number for number, arg in enumerate(function.signature.input_arg)}

        def tensor(text: str) -> tuple[int, int]:
            name, output, index = parse_body_input(text)
            if name in arguments and not output:
                return (ARGUMENT, arguments[name]) if index >= 0 else (MISSING, index)
            if name not in numbers:
                return MISSING, index
            return numbers[name], index + (self._first_port(nodes[numbers[name]], output) if output else 0)

        results = [tensor(function.ret.get(arg.name, "")) for arg in function.signature.output_arg]
        return Body(nodes, [[tensor(text) for text in node.input] for node in nodes], results)

    def _first_port(self, node: NodeDef, output: str) -> int:
        if node.op in self._functions:
            arguments = [arg.name for arg in self._functions[node.op].signature.output_arg]
        else:
            arguments = _output_arguments().get(node.op, "").split()
        port = 0
        for argument in arguments:
            name, _, length_attr = argument.partition("*")
            if name == output:
                return port
            if not length_attr:
                port += 1
            elif length_attr in node.attr:
                port += max(node.attr[length_attr].i, len(node.attr[length_attr].list.type))
        return 0


@cache
def _output_arguments() -> dict[str, str]:
    """For each op with several output arguments, their names. `name*attr` is a list that `attr` sizes."""
    table: dict[str, str] = json.loads(
        resources.files(__package__).joinpath("output_arguments.json").read_bytes()
    )
    return table


def named_functions(node: NodeDef) -> Iterator[str]:
    yield node.op
    for value in node.attr.values():
        if value.HasField("func"):
            yield value.func.name
        elif value.HasField("list"):
            yield from (function.name for function in value.list.func)
