"""Gather a crowded scope's boxes into stacks, in ways that never draw a loop which the model lacks."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from tb_varhide.model.graph import members, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.model.loops import false_loops, flow_order
from tb_varhide.model.names import leaf, stem
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.picture import Picture

PAGE_SIZE = 20
LONG_SERIES = 17
_CROWD = 36  # boxes in one scope, from which on even short series are stacked
_SHORT_SERIES = 4
_MOST_AT_TOP = 48
_MOST_INSIDE = 200  # the user asked to see inside, so more is welcome
_MOST_LOOSE = 4


@dataclass(frozen=True, eq=False)
class Stack:
    key: str
    members: list[int]  # each after those that feed it, so that any stretch of them can be one box
    noun: str = ""  # what its members have in common, where that is not their name

    @property
    def page_count(self) -> int:
        return math.ceil(len(self.members) / PAGE_SIZE)


Entry = int | Stack


class Stacks:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture
        self._entries: dict[int, list[Entry]] = {}
        self._stack_of: dict[int, Stack] = {}
        graph = picture.graph
        ends = picture.analysis.kinds.nodes(Kind.DATASET)
        self._pipeline = set(members(spread(ends, graph.inputs))) if ends else set()

    def entries(self, scope: int) -> list[Entry]:
        """What an open scope shows."""
        if scope not in self._entries:
            entries = self._gather(scope)
            self._stack_of.update({box: e for e in entries if isinstance(e, Stack) for box in e.members})
            self._entries[scope] = entries
        return self._entries[scope]

    def around(self, box: int) -> Stack | None:
        self.entries(self._picture.parent(box))
        return self._stack_of.get(box)

    def locate(self, key: str) -> Entry | None:
        box = self._picture.locate(key.removeprefix("k:"))
        return self.around(box) if box is not None and key.startswith("k:") else box

    def _gather(self, scope: int) -> list[Entry]:
        picture = self._picture
        boxes = sorted(picture.children(scope), key=picture.first_slot)
        if len(boxes) <= _MOST_LOOSE:
            return list(boxes)
        arrows = picture.sibling_arrows.within(scope)
        groups = self._series(boxes, {box for arrow in arrows for box in arrow})
        most = _MOST_AT_TOP if scope == ROOT else _MOST_INSIDE
        if not groups and len(boxes) <= most:
            return list(boxes)
        rank = {box: position for position, box in enumerate(flow_order(boxes, arrows))}
        loops = false_loops(arrows, [some for _, some in groups])
        stacks = [
            self._stack(sorted(some, key=rank.__getitem__), noun)
            for number, (noun, some) in enumerate(groups)
            if number not in loops
        ]
        stack_of = {box: stack for stack in stacks for box in stack.members}
        entries: list[Entry] = list(dict.fromkeys(stack_of.get(box, box) for box in boxes))
        return entries if len(entries) <= most else self._stretches(entries, arrows)

    def _series(self, boxes: list[int], connected: set[int]) -> list[tuple[str, list[int]]]:
        """Boxes of one name, and loose ones that would stand in a row."""
        picture = self._picture
        by_name: dict[str, list[int]] = defaultdict(list)
        by_noun: dict[str, list[int]] = defaultdict(list)
        for box in boxes:
            if picture.is_variable(box):
                by_noun["variable"].append(box)
            elif picture.nodes[picture.first_slot(box)] in self._pipeline and not picture.holds_weights(box):
                by_noun["dataset op"].append(box)
            elif (
                connected
                and box not in connected
                and picture.parent(box) == ROOT
                and not picture.holds_weights(box)
            ):
                by_noun["unconnected op"].append(box)
            else:
                by_name[stem(leaf(picture.name(box)))].append(box)
        shortest = _SHORT_SERIES if sum(map(len, by_name.values())) > _CROWD else LONG_SERIES
        named = [("", some) for some in by_name.values() if len(some) >= shortest]
        loose = [(noun, some) for noun, some in by_noun.items() if len(some) > _MOST_LOOSE]
        return loose + sorted(named, key=lambda group: -len(group[1]))

    def _stretches(self, entries: list[Entry], arrows: list[tuple[int, int]]) -> list[Entry]:
        """Cut the flow into stretches. Landmarks stay boxes of their own, if they are few."""
        number_of = {box: number for number, entry in enumerate(entries) for box in boxes_of(entry)}
        between = [(number_of[tail], number_of[head]) for tail, head in arrows]
        ordered = [entries[number] for number in flow_order(range(len(entries)), between)]
        landmarks = {entry for entry in entries if self._is_landmark(entry)}
        if len(landmarks) > _CROWD // 2:
            landmarks = {entry for entry in landmarks if isinstance(entry, int) and self._is_input(entry)}
        if len(landmarks) > _CROWD // 2:
            landmarks = set()
        length = max(PAGE_SIZE, math.ceil((len(entries) - len(landmarks)) / 10))
        gathered: list[Entry] = []
        for is_landmark, group in groupby(ordered, landmarks.__contains__):
            run = list(group)
            for part in (run[start : start + length] for start in range(0, len(run), length)):
                keep = is_landmark or len(part) == 1
                gathered += (
                    part if keep else [self._stack([box for e in part for box in boxes_of(e)], "step")]
                )
        return gathered

    def _is_landmark(self, entry: Entry) -> bool:
        return isinstance(entry, Stack) or self._picture.holds_weights(entry) or self._is_input(entry)

    def _is_input(self, box: int) -> bool:
        picture = self._picture
        return not picture.is_scope(box) and picture.analysis.kinds.has(picture.node_of(box), Kind.INPUT)

    def _stack(self, boxes: list[int], noun: str) -> Stack:
        return Stack("k:" + self._picture.key(boxes[0]), boxes, noun)


def boxes_of(entry: Entry) -> list[int]:
    return entry.members if isinstance(entry, Stack) else [entry]
