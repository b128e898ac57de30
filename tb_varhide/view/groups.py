"""What each open box shows: nodes, scopes, and the groups that `analysis.blocks` makes of them."""

from __future__ import annotations

import numpy as np

from tb_varhide.analysis.blocks import LONG_SERIES, gather
from tb_varhide.analysis.blocks.levels import Levels
from tb_varhide.analysis.blocks.parts import MOST_LAYERED_CALLS, Level, Part, are_layered_calls, group_of
from tb_varhide.model.graph import members, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.keys import Address, BoxKey, Of, parse_key
from tb_varhide.view.picture import Picture

FEW_CALLS = 5  # more calls of one module are not drawn side by side
_MOST_AT_TOP = 48
_MOST_INSIDE = 200  # the user asked to see inside, so more is welcome
_MOST_LOOSE = 4

Entry = int | Part  # a box of the picture, or a group


class Groups:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        nodes, edges = np.array(picture.nodes, np.intp), picture.edges
        wires = np.stack([nodes[edges.tails], edges.ports, nodes[edges.heads]], axis=1)
        outputs = picture.analysis.graph.flags(picture.outputs)
        self.levels = Levels(picture.analysis, picture.nodes, picture.scopes, wires, outputs)
        self._entries: dict[Entry, list[Entry]] = {}
        self._parts: dict[int, Part] = {}
        self._outer: dict[Entry, Entry] = {}  # the innermost that is known so far
        self._layered: set[int] = set()
        self._twins: dict[Entry, Entry] = {ROOT: ROOT}
        ends = picture.analysis.kinds.nodes(Kind.DATASET)
        self._pipeline = set(members(spread(ends, picture.analysis.graph.inputs))) if ends else set()

    def entries(self, outer: Entry) -> list[Entry]:
        """What an open scope or group shows."""
        if outer not in self._entries:
            parts = self._of_group(outer) if isinstance(outer, Part) else self._of_scope(outer)
            parts = self._with_inputs_in_order(parts)
            is_paged = isinstance(outer, Part) and outer.kind in ("series", "row")
            if not is_paged and len(parts) > (_MOST_AT_TOP if outer == ROOT else _MOST_INSIDE):
                parts = [group_of("series", parts)]
            self._entries[outer] = [part if part.members else part.box for part in parts]
            for entry in self._entries[outer]:
                self._outer |= dict.fromkeys(boxes_of(entry), entry) | {entry: outer}
        return self._entries[outer]

    def part(self, entry: Entry) -> Part:
        if isinstance(entry, Part):
            return entry
        self.entries(self._picture.parent(entry))
        return self._parts[entry]

    def outer(self, entry: Entry) -> Entry:
        if isinstance(entry, int):
            self.entries(self._picture.parent(entry))
        while (outer := self._outer[entry]) not in self._entries:
            self.entries(outer)
        return outer

    def outwards(self, entry: Entry) -> list[Entry]:
        """The groups and scopes around an entry, innermost first, without the root."""
        around = []
        while (entry := self.outer(entry)) != ROOT:
            around.append(entry)
        return around

    def shows_one(self, entry: Entry) -> bool:
        """Whether it opens on one block at a time: a row, or a module whose calls are a model's depth."""
        if isinstance(entry, Part):
            return entry.shows_one_block
        if entry == ROOT or not FEW_CALLS < self._picture.holds_calls(entry) <= MOST_LAYERED_CALLS:
            return False
        self.entries(entry)
        return entry in self._layered

    def twin(self, entry: Entry) -> Entry:
        """Its like in the first block of each row around it that shows one block at a time; or itself.

        The limit on depth bounds the recursion.
        """
        if entry not in self._twins:
            outer = self.outer(entry)
            own, likes = self.entries(outer), self.entries(self.twin(outer))
            if self.shows_one(outer):
                likes = likes[:1] * len(own)
            is_alike = list(map(self.has_inside, own)) == list(map(self.has_inside, likes))
            self._twins |= zip(own, likes if is_alike else own, strict=True)
        return self._twins[entry]

    def key(self, entry: Entry) -> BoxKey:
        if isinstance(entry, int):
            return self._picture.key(entry)
        return Address(Of.GROUP, self._picture.key(entry.box), len(self._groups_around(entry))).key

    def locate(self, key: str) -> Entry | None:
        """What stands for a key now, whichever switches it was made under."""
        address = parse_key(key)
        if address is None or address.of != Of.GROUP:
            return self._picture.locate(key)
        box = self._picture.locate(address.name)
        around = [] if box is None else self._groups_around(box)[::-1]
        return around[address.number] if address.number < len(around) else None

    def has_inside(self, entry: Entry) -> bool:
        return isinstance(entry, Part) or self._picture.is_scope(entry)

    def _groups_around(self, entry: Entry) -> list[Part]:
        around = []
        while isinstance(entry := self.outer(entry), Part):
            around.append(entry)
        return around

    def _with_inputs_in_order(self, parts: list[Part]) -> list[Part]:
        """By their first uses, which no switch changes. The layout keeps them in this order."""
        graph, computes = self._picture.graph, self._picture.analysis.computes

        def first_use(part: Part) -> tuple[int, int]:
            node = self._picture.node_of(part.box)
            taker = next((taker for taker in graph.consumers[node] if computes[taker]), None)
            return (len(graph), node) if taker is None else (taker, graph.inputs[taker].index(node))

        inputs = iter(sorted((part for part in parts if part.kind == "input"), key=first_use))
        return [next(inputs) if part.kind == "input" else part for part in parts]

    def _of_group(self, group: Part) -> list[Part]:
        return gather(group.members, is_leaf=True) if group.kind == "op group" else group.members

    def _of_scope(self, scope: int) -> list[Part]:
        level = Level(self.levels.parts(scope))
        is_loop = self._picture.is_loop(scope)
        for part in level.parts:
            part.stays_closed = self._picture.holds_calls(part.box) > FEW_CALLS
            if is_loop and part.kind == "scope" and not (part.has_weights or self._picture.stated(part.box)):
                part.kind = "op"  # a loop's bookkeeping has scopes too
        self._parts |= {part.box: part for part in level.parts}
        level.merge(self._loose(level, scope))
        if not self._picture.holds_calls(scope):
            return gather(level.parts, is_leaf=self.levels.is_leaf(scope), is_loop=is_loop)
        calls = [part for part in level.parts if not part.members and self._picture.call_number(part.box)]
        calls.sort(key=lambda call: self._picture.call_number(call.box) or 0)
        if FEW_CALLS < len(calls) == len(level) and are_layered_calls(calls):
            self._layered.add(scope)
            return calls
        if len(calls) < LONG_SERIES:
            return level.parts
        series = group_of("series", calls)
        rest = set(level.parts).difference(calls)
        return [series, *(part for part in level.parts if part in rest)]

    def _loose(self, level: Level, scope: int) -> list[Part]:
        """What would only stand in a row beside the model."""
        by_noun: dict[str, list[Part]] = {"variable": [], "dataset op": [], "unconnected op": []}
        has_arrows = any(part.gives for part in level.parts)
        for part in level.parts:
            if part.kind == "variable":
                by_noun["variable"].append(part)
            elif part.has_weights:
                continue
            elif self.levels.nodes_in(part.box).min() in self._pipeline:
                by_noun["dataset op"].append(part)
            elif scope == ROOT and has_arrows and not (part.takes or part.gives):
                by_noun["unconnected op"].append(part)
        return [group_of("series", some, noun) for noun, some in by_noun.items() if len(some) > _MOST_LOOSE]


def boxes_of(entry: Entry) -> list[int]:
    return [part.box for part in entry.plain()] if isinstance(entry, Part) else [entry]
