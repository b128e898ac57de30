"""Find boxes, variables and all that is hidden, by name, original name, op or variable."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import members
from tb_varhide.model.variables import Variable
from tb_varhide.view.model import Hits, Link
from tb_varhide.view.patterns import Query, Texts
from tb_varhide.view.picture import NO_BOX, Picture

_MOST_HITS = 50
_MOST_COUNTED = 2_000
_SURE_PLACES = 10  # in the list, for variables and for hidden hits, however many boxes match


class _Hit(NamedTuple):
    name: str
    link: Callable[[], Link]  # only the few that are listed are described


class Finder:
    def __init__(self, picture: Picture, structure: Structure) -> None:
        self._picture, self._structure = picture, structure
        self._graph, self._analysis = picture.graph, picture.analysis

    def search(self, text: str) -> Hits:
        if not text:
            self._index()
            return Hits([], 0)
        query = Query(text)
        variables = [self._variables[line] for line in query.matches(self._variable_names)]
        op_types = list(self._graph.by_op)
        of_type = self._graph.with_op(op_types[line] for line in query.matches(Texts(op_types)))

        named = {v.name: _Hit(v.name, partial(self._variable_link, v)) for v in variables}
        boxes = _distinct(self._box_hits(query, of_type, variables), _MOST_COUNTED)
        undrawn = (found for found in self._hidden_hits(query, of_type) if found[1].name not in named)
        hidden = _distinct(undrawn, max(_MOST_COUNTED - len(boxes), _MOST_HITS))
        groups = [
            sorted(group, key=lambda hit: (hit.name != query.name, hit.name.count("/")))
            for group in (boxes, list(named.values()), hidden)
        ]
        listed: list[_Hit] = []
        for number, group in enumerate(groups):
            reserved = sum(min(len(later), _SURE_PLACES) for later in groups[number + 1 :])
            listed += group[: _MOST_HITS - len(listed) - reserved]
        links = [hit.link() for hit in listed]
        links.sort(key=lambda link: link.key is None or link.name != query.name)
        total = sum(map(len, groups))
        return Hits(links, min(total, _MOST_COUNTED), at_least=total >= _MOST_COUNTED)

    def _index(self) -> None:
        """Does ahead of time what the first search through all names would have to."""
        for texts in (self._names, self._original_names, *self._undrawn_scopes, *self._undrawn_nodes[1]):
            list(texts.blocks())

    def _box_hits(
        self, query: Query, of_type: list[int], variables: list[Variable]
    ) -> Iterator[tuple[int, _Hit]]:
        picture = self._picture

        def hit(box: int, note: str = "") -> tuple[int, _Hit]:
            name = picture.name(box)
            return box, _Hit(name, lambda: Link(picture.key(box), name, note or self._note(box)))

        yield from (hit(self._boxes[line]) for line in query.matches(self._names))
        yield from (hit(self._boxes[line]) for line in query.matches(self._original_names))
        slots = picture.slot_of_node[of_type]
        yield from (hit(picture.first_node_box + slot) for slot in slots[slots != NO_BOX].tolist())
        for variable in variables:
            for use in self._analysis.uses_of(variable):
                if (box := picture.box_of_node(use.tap)) is not None:
                    yield hit(box, f"uses {variable.name}")

    def _hidden_hits(self, query: Query, of_type: list[int]) -> Iterator[tuple[int | str, _Hit]]:
        """Scopes and nodes that have no box. A node is listed under the name that matched."""
        picture, graph = self._picture, self._graph
        for texts in self._undrawn_scopes:
            for path in (texts[line] for line in query.matches(texts)):
                if path not in graph.index and path not in picture.scopes.index:  # else it is found as that
                    yield path, _Hit(path, partial(Link, None, path, "scope, hidden"))
        nodes, namings = self._undrawn_nodes
        for texts in namings:
            for node, name in ((nodes[line], texts[line]) for line in query.matches(texts)):
                yield node, _Hit(name, partial(self._hidden_link, node, name, ""))
        for node in (node for node in of_type if picture.slot_of_node[node] == NO_BOX):
            name = picture.draft.names[node]
            yield node, _Hit(name, partial(self._hidden_link, node, name, graph.ops[node]))

    def _variable_link(self, variable: Variable) -> Link:
        is_drawn = self._picture.box_of_node(variable.nodes[0]) is not None
        return Link(self._structure.key_of(variable), variable.name, "variable" + ", hidden" * (not is_drawn))

    def _hidden_link(self, node: int, name: str, op: str) -> Link:
        """A constant or a variable's read is a chip, and leads to the box that shows it."""
        picture = self._picture
        box, variable = picture.box_of_node(node), self._analysis.program.carriers.get(node)
        key = self._structure.key_of(variable) if variable else None if box is None else picture.key(box)
        if box is not None and node in self._analysis.expansion.calls:
            return Link(picture.key(box), name, op)
        notes = [op, "hidden", "" if box is None else f"in {picture.name(box)}"]
        return Link(key, name, ", ".join(filter(None, notes)))

    def _note(self, box: int) -> str:
        picture = self._picture
        original = self._original_name(box)
        kind = "scope" if picture.is_scope(box) else self._graph.ops[picture.node_of(box)]
        return kind if original == picture.name(box) else f"{kind}, was {original}"

    def _original_name(self, box: int) -> str:
        return self._picture.address(box).name

    @cached_property
    def _variables(self) -> list[Variable]:
        return list(self._analysis.usage)

    @cached_property
    def _variable_names(self) -> Texts:
        return Texts([variable.name for variable in self._variables])

    @cached_property
    def _boxes(self) -> list[int]:
        """Outer scopes first, so that they are among the hits that are counted."""
        picture = self._picture
        scopes = sorted(range(1, picture.first_node_box), key=picture.scopes.depths.__getitem__)
        return [*scopes, *range(picture.first_node_box, picture.first_node_box + len(picture.nodes))]

    @cached_property
    def _names(self) -> Texts:
        picture = self._picture
        names = [*picture.scopes.paths, *map(picture.draft.names.__getitem__, picture.nodes)]
        return Texts(names, self._boxes)

    @cached_property
    def _original_names(self) -> Texts:
        picture = self._picture
        scopes = map(self._original_name, self._boxes[: picture.first_node_box - 1])
        return Texts([*scopes, *map(self._graph.names.__getitem__, picture.nodes)])

    @cached_property
    def _undrawn_nodes(self) -> tuple[list[int], list[Texts]]:
        nodes = members(self._picture.slot_of_node == NO_BOX)
        return nodes, _namings(nodes, self._picture.draft.names, self._graph.names)

    @cached_property
    def _undrawn_scopes(self) -> list[Texts]:
        picture, scopes = self._picture, self._analysis.scopes
        undrawn = members(scopes.count(picture.slot_of_node != NO_BOX) == 0)
        return _namings(undrawn, picture.draft.scope_paths, scopes.paths)


def _namings(parts: list[int], names: list[str], originals: list[str]) -> list[Texts]:
    """The parts' names now and, if any differs, their original names."""
    namings = [names] if names == originals else [names, originals]
    return [Texts(naming, parts) for naming in namings]


def _distinct(hits: Iterable[tuple[int | str, _Hit]], most: int) -> list[_Hit]:
    """The first hit for each part."""
    found: dict[int | str, _Hit] = {}
    for part, hit in hits:
        found.setdefault(part, hit)
        if len(found) == most:
            break
    return list(found.values())
