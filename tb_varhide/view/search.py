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
            return Hits([], 0)
        query = Query(text)
        variables = [self._variables[line] for line in query.matches(self._variable_names)]
        op_types = list(self._graph.by_op)
        of_type = self._graph.with_op(op_types[line] for line in query.matches(Texts(op_types)))

        boxes = _distinct(self._box_hits(query, of_type, variables))
        named = _distinct((v.name, _Hit(v.name, partial(self._variable_link, v))) for v in variables)
        found = _distinct(self._hidden_hits(query, of_type))
        hidden = [hit for hit in found.values() if hit.name not in named]
        groups = [
            sorted(group, key=lambda hit: (hit.name != query.name, hit.name.count("/")))
            for group in (boxes.values(), named.values(), hidden)
        ]
        listed: list[_Hit] = []
        for number, group in enumerate(groups):
            reserved = sum(min(len(later), _SURE_PLACES) for later in groups[number + 1 :])
            listed += group[: _MOST_HITS - len(listed) - reserved]
        links = [hit.link() for hit in listed]
        links.sort(key=lambda link: link.key is None or link.name != query.name)
        total, stopped = sum(map(len, groups)), _MOST_COUNTED in (len(boxes), len(named), len(found))
        return Hits(links, min(total, _MOST_COUNTED), at_least=stopped or total > _MOST_COUNTED)

    def _box_hits(
        self, query: Query, of_type: list[int], variables: list[Variable]
    ) -> Iterator[tuple[int, _Hit]]:
        picture = self._picture

        def hit(box: int, note: str = "") -> tuple[int, _Hit]:
            name = picture.name(box)
            return box, _Hit(name, lambda: Link(picture.key(box), name, note or self._note(box)))

        boxes, names = self._drawn
        yield from (hit(boxes[line]) for line in query.matches(names))
        slots = picture.slot_of_node[of_type]
        yield from (hit(picture.first_node_box + slot) for slot in slots[slots != NO_BOX].tolist())
        for variable in variables:
            for use in self._analysis.uses_of(variable):
                if (box := picture.box_of_node(use.tap)) is not None:
                    yield hit(box, f"uses {variable.name}")

    def _hidden_hits(self, query: Query, of_type: list[int]) -> Iterator[tuple[int | str, _Hit]]:
        """Scopes and nodes that have no box. A node is listed under the name that matched."""
        picture, graph = self._picture, self._graph
        paths, texts = self._undrawn_scopes
        for path in (paths[line] for line in query.matches(texts)):
            yield path, _Hit(path, partial(Link, None, path, "scope, hidden"))
        nodes, names, texts = self._undrawn_nodes
        for node, name in ((nodes[line], names[line]) for line in query.matches(texts)):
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
        return self._picture.key(box).partition(":")[2]

    @cached_property
    def _variables(self) -> list[Variable]:
        return list(self._analysis.usage)

    @cached_property
    def _variable_names(self) -> Texts:
        return Texts(variable.name for variable in self._variables)

    @cached_property
    def _drawn(self) -> tuple[list[int], Texts]:
        """A box for each name. Outer scopes come first, so that they are among the hits that are counted."""
        picture = self._picture
        scopes = sorted(range(1, picture.first_node_box), key=picture.scopes.depths.__getitem__)
        boxes = [*scopes, *range(picture.first_node_box, picture.first_node_box + len(picture.nodes))]
        names = [*map(picture.name, scopes), *map(picture.draft.names.__getitem__, picture.nodes)]
        originals = [*map(self._original_name, scopes), *map(self._graph.names.__getitem__, picture.nodes)]
        boxes, names = _with_originals(boxes, names, originals)
        return boxes, Texts(names)

    @cached_property
    def _undrawn_nodes(self) -> tuple[list[int], list[str], Texts]:
        picture = self._picture
        nodes = members(picture.slot_of_node == NO_BOX)
        shown, originals = (
            [names[node] for node in nodes] for names in (picture.draft.names, self._graph.names)
        )
        nodes, names = _with_originals(nodes, shown, originals)
        return nodes, names, Texts(names)

    @cached_property
    def _undrawn_scopes(self) -> tuple[list[str], Texts]:
        picture, scopes = self._picture, self._analysis.scopes
        undrawn = members(scopes.count(picture.slot_of_node != NO_BOX) == 0)
        paths = {
            path: None
            for names in (picture.draft.scope_paths, scopes.paths)
            for path in map(names.__getitem__, undrawn)
        }
        nodes = {*self._graph.index.keys() & paths.keys(), *picture.scopes.index.keys() & paths.keys()}
        rest = [path for path in paths if path and path not in nodes]  # those are found as what they are
        return rest, Texts(rest)


def _with_originals(parts: list[int], names: list[str], originals: list[str]) -> tuple[list[int], list[str]]:
    """Each part with its name, and then the renamed ones again with their original names."""
    renamed = [
        at for at, (name, original) in enumerate(zip(names, originals, strict=True)) if name != original
    ]
    return parts + [parts[at] for at in renamed], names + [originals[at] for at in renamed]


def _distinct(hits: Iterable[tuple[int | str, _Hit]]) -> dict[int | str, _Hit]:
    """The first hit for each part, until there are too many to count."""
    found: dict[int | str, _Hit] = {}
    for part, hit in hits:
        found.setdefault(part, hit)
        if len(found) == _MOST_COUNTED:
            break
    return found
