"""The pieces that details are made of: facts, and links to nodes and variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from tb_varhide.analysis.describe import variable_note
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.constants import attr_text
from tb_varhide.model.kinds import Kind
from tb_varhide.model.stored import ATTR_PREFIX
from tb_varhide.model.tensors import format_shape, output_shape
from tb_varhide.model.variables import Variable
from tb_varhide.view.keys import Address, Of
from tb_varhide.view.model import Fact, Link, Links
from tb_varhide.view.remainder import Remainder

MOST_LINKS = 50
_MOST_ATTRS = 200
_T = TypeVar("_T")


class Linker:
    def __init__(self, remainder: Remainder, structure: Structure) -> None:
        self._remainder, self._picture, self._structure = remainder, remainder.picture, structure
        self._graph, self._analysis = self._picture.graph, self._picture.analysis

    def node(self, node: int, note: str = "") -> Link:
        is_hidden = self._remainder.box_of_node(node) is None
        key = None if is_hidden else Address(Of.NODE, self._graph.names[node]).key
        note = ", ".join(filter(None, [self._graph.ops[node], note, "hidden" * is_hidden]))
        return Link(key, self._picture.draft.names[node], note)

    def tensor(self, tensor: tuple[int, int]) -> Link:
        node, port = tensor
        definition = self._graph.definition(node)
        if self._analysis.kinds.has(node, Kind.CONSTANT) and "value" in definition.attr and port >= 0:
            return Link(None, self._picture.draft.names[node], attr_text(definition.attr["value"]))
        shape = output_shape(definition, port)
        notes = [f"output {port}" * (port > 0), "" if shape is None else format_shape(shape)]
        return self.node(node, ", ".join(filter(None, notes)))

    def variable(self, variable: Variable) -> Link:
        note = variable_note(variable, self._analysis.usage[variable])
        return Link(self._structure.key_of(variable), variable.name, note)

    def attrs(self, node: int) -> list[Fact]:
        values = self._graph.definition(node).attr
        keys = sorted(key for key in values if key != "_output_shapes" and not key.startswith(ATTR_PREFIX))
        return [Fact(key, attr_text(values[key])) for key in keys[:_MOST_ATTRS]]


def links_of(title: str, items: Iterable[_T], link: Callable[[_T], Link]) -> Links:
    items = list(items)
    return Links(title, [link(item) for item in items[:MOST_LINKS]], max(0, len(items) - MOST_LINKS))


def facts_of(values: Mapping[str, str | None]) -> list[Fact]:
    return [Fact(label, value) for label, value in values.items() if value]
