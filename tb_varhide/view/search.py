"""Find boxes, variables and all that is hidden: by name, original name, op, class or variable."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeVar

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import members
from tb_varhide.model.variables import Variable
from tb_varhide.passes.op_types import calls_by_class
from tb_varhide.view.choices import Choices
from tb_varhide.view.keys import Address, Of
from tb_varhide.view.model import Hidden, Hits, Link
from tb_varhide.view.patterns import Query, Texts
from tb_varhide.view.picture import NO_BOX
from tb_varhide.view.remainder import Remainder
from tb_varhide.view.search_index import SearchIndex

_MOST_HITS = 50
_MOST_COUNTED = 2_000
_SURE_PLACES = 10  # in the list, for variables and for hidden hits, however many boxes match
_Part = TypeVar("_Part")


class _Hit(NamedTuple):
    name: str
    link: Callable[[], Link]  # only the few that are listed are described


class Finder:
    """One search."""

    def __init__(
        self, index: SearchIndex, remainder: Remainder, choices: Choices, structure: Structure
    ) -> None:
        self._index, self._remainder, self._choices, self._structure = index, remainder, choices, structure
        self._picture = remainder.picture
        self._graph, self._analysis = self._picture.graph, self._picture.analysis

    def search(self, text: str) -> Hits:
        query = Query(text)
        op_types = list(self._graph.by_op)
        of_type = self._graph.with_op(op_types[line] for line in query.matches(Texts(op_types)))
        variables = self._variables(query)
        named = {name: _Hit(name, partial(self._variable_link, v, name)) for v, name in variables.items()}

        found = _distinct(self._boxes(query, of_type, list(variables)), _MOST_COUNTED)
        boxes = [hit for box, hit in found.items() if self._remainder.has_any([box])]
        by_choice = ((hit.name, hit) for box, hit in found.items() if not self._remainder.has_any([box]))
        undrawn = (
            pair for pair in chain(by_choice, self._undrawn(query, of_type)) if pair[1].name not in named
        )
        hidden = _distinct(undrawn, max(_MOST_COUNTED - len(boxes), _MOST_HITS)).values()
        groups = [
            sorted(group, key=lambda hit: (hit.name != query.name, hit.name.count("/")))
            for group in (boxes, named.values(), hidden)
        ]
        listed: list[_Hit] = []
        for number, group in enumerate(groups):
            reserved = sum(min(len(later), _SURE_PLACES) for later in groups[number + 1 :])
            listed += group[: _MOST_HITS - len(listed) - reserved]
        links = [hit.link() for hit in listed]
        links.sort(key=lambda link: link.key is None or link.name != query.name)
        total = sum(map(len, groups))
        return Hits(links, min(total, _MOST_COUNTED), at_least=total >= _MOST_COUNTED)

    def _variables(self, query: Query) -> dict[Variable, str]:
        """Each with the name that matched: its own, or another under which the model holds it."""
        names = [(variable, variable.name) for variable in self._analysis.usage]
        names += other_names(self._structure)
        found: dict[Variable, str] = {}
        for line in query.matches(Texts([name for _, name in names])):
            found.setdefault(*names[line])
        return found

    def _boxes(
        self, query: Query, of_type: list[int], variables: list[Variable]
    ) -> Iterator[tuple[int, _Hit]]:
        """Of the whole picture: the user may have hidden some."""
        picture, index = self._picture, self._index

        def hit(box: int, note: str = "") -> tuple[int, _Hit]:
            return box, _Hit(picture.name(box), partial(self._box_link, box, note))

        yield from (hit(index.boxes[line]) for line in query.matches(index.names))
        yield from (hit(index.boxes[line]) for line in query.matches(index.original_names))
        classes = list(calls_by_class(self._analysis).items())
        for line in query.matches(Texts([name for name, _ in classes])):
            boxes = map(picture.box_of_scope, classes[line][1])
            yield from (hit(box) for box in boxes if box is not None)
        slots = picture.slot_of_node[of_type]
        yield from (hit(picture.first_node_box + slot) for slot in slots[slots != NO_BOX].tolist())
        for variable in variables:
            for use in self._analysis.uses_of(variable):
                if (box := picture.box_of_node(use.tap)) is not None:
                    yield hit(box, f"uses {variable.name}")

    def _undrawn(self, query: Query, of_type: list[int]) -> Iterator[tuple[int | str, _Hit]]:
        """Scopes and nodes to which the switches leave no box. Each is listed under the name that matched."""
        picture, graph = self._picture, self._graph
        scopes, namings = self._index.undrawn_scopes
        for texts in namings:
            for scope, path in ((scopes[line], texts[line]) for line in query.matches(texts)):
                if (
                    path not in graph.index and picture.box_of_scope(scope) is None
                ):  # else it is found as that
                    yield path, _Hit(path, partial(self._scope_link, scope, path))
        nodes, namings = self._index.undrawn_nodes
        for texts in namings:
            for node, name in ((nodes[line], texts[line]) for line in query.matches(texts)):
                yield node, _Hit(name, partial(self._node_link, node, name, ""))
        for node in (node for node in of_type if picture.slot_of_node[node] == NO_BOX):
            name = picture.draft.names[node]
            yield node, _Hit(name, partial(self._node_link, node, name, graph.ops[node]))

    def _box_link(self, box: int, note: str) -> Link:
        picture, name = self._picture, self._picture.name(box)
        if not self._remainder.has_any([box]):
            node = picture.nodes[members(picture.slots_in([box]))[0]]
            note = "scope, hidden" if picture.is_scope(box) else "hidden"
            return Link(None, name, note, self._offer(node, picture.key(box)))
        original, stated = picture.address(box).name, picture.stated(box)
        kind = (stated and stated.class_name) or (
            "scope" if picture.is_scope(box) else self._graph.ops[picture.node_of(box)]
        )
        return Link(picture.key(box), name, note or (kind if original == name else f"{kind}, was {original}"))

    def _variable_link(self, variable: Variable, name: str) -> Link:
        notes = ["variable" if name == variable.name else f"another name of {variable.name}"]
        if self._remainder.box_of_node(variable.nodes[0]) is None:
            notes.append("hidden")
        return Link(self._structure.key_of(variable), name, ", ".join(notes))

    def _scope_link(self, scope: int, name: str) -> Link:
        picture, scopes = self._picture, self._analysis.scopes
        inside = scopes.nodes_under([scope])[: len(self._graph)]
        ops = members(inside & ~picture.is_constant & ~picture.is_carrier) or members(inside)
        key = Address(Of.SCOPE, scopes.paths[scope]).key
        return Link(None, name, "scope, hidden", self._offer(ops[0], key) if ops else None)

    def _node_link(self, node: int, name: str, op: str) -> Link:
        """A constant or a variable's read is a chip, and leads to the box that shows it."""
        picture = self._picture
        box, variable = self._remainder.box_of_node(node), self._analysis.program.carriers.get(node)
        key = self._structure.key_of(variable) if variable else None if box is None else picture.key(box)
        if box is not None and node in self._analysis.expansion.calls:
            return Link(picture.key(box), name, op)
        notes = [op, "hidden", "" if box is None else f"in {picture.name(box)}"]
        offer = self._offer(node, Address(Of.NODE, self._graph.names[node]).key)
        return Link(key, name, ", ".join(filter(None, notes)), offer)

    def _offer(self, node: int, key: str) -> Hidden | None:
        showing = self._choices.showing(self._picture, node)
        return showing and replace(showing, undo=showing.undo | {"selected": key})


def other_names(structure: Structure) -> list[tuple[Variable, str]]:
    """A tied weight has a name in each module that holds it, as has each weight of a module held twice."""
    aliases = structure.analysis.program.recording.aliases
    by_name = {variable.name: variable for variable in structure.analysis.usage} if aliases else {}
    names = []
    for alias in aliases:
        kind, _, first = alias.first.partition(":")
        own = alias.path.replace("/", ".")  # as the variables' own names are spelled
        if kind == "V" and first in by_name:
            names.append((by_name[first], own))
        elif kind == "M" and first in structure.modules:
            prefix = first.replace("/", ".")
            held = (v for v in structure.modules[first].variables if v.name.startswith(prefix + "."))
            names += [(variable, own + variable.name.removeprefix(prefix)) for variable in held]
    return names


def _distinct(hits: Iterable[tuple[_Part, _Hit]], most: int) -> dict[_Part, _Hit]:
    """The first hit for each part."""
    found: dict[_Part, _Hit] = {}
    for part, hit in hits:
        found.setdefault(part, hit)
        if len(found) == most:
            break
    return found
