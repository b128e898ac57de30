"""Lays out each frame by itself, the innermost first, by the method of frontend/src/layout/nested.ts.

All is worked out top to bottom; left to right is its mirror image in the diagonal.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from tb_varhide.drawing.geometry import Rect, Route, flipped, rect_at
from tb_varhide.drawing.graphviz import Graphviz
from tb_varhide.drawing.layout.across import place_across
from tb_varhide.drawing.layout.bands import stack
from tb_varhide.drawing.layout.frames import Enclosed, enclose
from tb_varhide.drawing.layout.lanes import Layering
from tb_varhide.drawing.layout.level import End, Gate, Leg, Level, Member
from tb_varhide.drawing.look import Direction
from tb_varhide.view.model import Box, View

Frame = str | None  # the key of an open box, or the top level


class Layout(NamedTuple):
    rects: dict[str, Rect]  # by key
    headers: dict[str, Rect]
    routes: dict[int, Route]  # by the arrow's number; an arrow between a frame and its own inside has none


class _Passage(NamedTuple):
    """An arrow's way through one frame: between two children, or to or from the outside (None)."""

    arrow: int
    frame: Frame
    tail: str | None
    head: str | None


def lay_out(
    view: View, sizes: Mapping[str, complex], rank_gap: float, direction: Direction, graphviz: Graphviz
) -> Layout:
    """The size of an open box is that of its header."""
    turn = flipped if direction == "right" else complex
    nest = _Nest(view, {key: turn(size) for key, size in sizes.items()}, rank_gap, direction, graphviz)
    rects = {key: rect_at(turn(rect.corner), turn(rect.size)) for key, rect in nest.rects.items()}
    headers = {
        key: rect_at(rects[key].corner + inside.header_offset, sizes[key])
        for key, inside in nest.insides.items()
        if key is not None
    }
    return Layout(rects, headers, {arrow: route.mapped(turn) for arrow, route in nest.routes()})


class _Nest:
    def __init__(
        self, view: View, sizes: dict[str, complex], rank_gap: float, direction: Direction, graphviz: Graphviz
    ) -> None:
        self._arrows, self._sizes, self._rank_gap = view.arrows, sizes, rank_gap
        self._parents = {box.key: box.parent for box in view.boxes}
        children: dict[Frame, list[Box]] = defaultdict(list)
        for box in view.boxes:
            children[box.parent].append(box)
        self._ways = [self._way(arrow) for arrow in range(len(view.arrows))]
        passages = defaultdict(list)
        for passage in (passage for way in self._ways for passage in way):
            passages[passage.frame].append(passage)

        self.insides: dict[Frame, Enclosed] = {}
        self._legs: dict[tuple[int, Frame], Route] = {}
        self._gates: dict[tuple[int, Frame], float] = {}
        for frame, boxes in reversed(children.items()):
            level, taken = self._level(boxes, passages[frame])
            layering = Layering(level)
            placement = stack(level, layering, place_across(level, layering, graphviz))
            self.insides[frame] = inside = enclose(level, placement, sizes[frame] if frame else 0, direction)
            for (arrow, _, tail, _), leg in zip(passages[frame], taken, strict=True):
                gate = level.legs[leg].head if tail else level.legs[leg].tail
                self._legs[arrow, frame], self._gates[arrow, frame] = (
                    inside.routes[leg],
                    inside.rects[gate.member].x,
                )

        self.rects: dict[str, Rect] = {}
        for frame, boxes in children.items():
            for box, rect in zip(boxes, self.insides[frame].rects, strict=False):
                self.rects[box.key] = rect.moved(self._origin(frame))

    def routes(self) -> Iterator[tuple[int, Route]]:
        for arrow, way in enumerate(self._ways):
            if legs := [self._legs[arrow, frame].moved(self._origin(frame)) for _, frame, _, _ in way]:
                yield arrow, reduce(Route.then, legs)

    def _origin(self, frame: Frame) -> complex:
        return self.rects[frame].corner if frame else 0

    def _outwards(self, key: str) -> list[str]:
        parent = self._parents[key]
        return [key] if parent is None else [key, *self._outwards(parent)]

    def _way(self, arrow: int) -> list[_Passage]:
        around_source, around_target = map(
            self._outwards, (self._arrows[arrow].source, self._arrows[arrow].target)
        )
        left = [key for key in around_source if key not in around_target]
        entered = [key for key in reversed(around_target) if key not in around_source]
        if not (left and entered):
            return []
        return [
            *(_Passage(arrow, self._parents[key], key, None) for key in left[:-1]),
            _Passage(arrow, self._parents[left[-1]], left[-1], entered[0]),
            *(_Passage(arrow, self._parents[key], None, key) for key in entered[1:]),
        ]

    def _level(self, boxes: list[Box], passages: list[_Passage]) -> tuple[Level, list[int]]:
        """Also gives the leg that each passage takes. Arrows from one source share their gates and legs."""
        members: dict[Hashable, int] = {box.key: number for number, box in enumerate(boxes)}
        found = [
            Member(self.insides[b.key].size if b.key in self.insides else self._sizes[b.key]) for b in boxes
        ]

        def end(number: int, child: str | None, gate: Gate) -> End:
            arrow = self._arrows[number]
            if child is not None:
                return End(
                    members[child], self._gates.get((number, child)), child in (arrow.source, arrow.target)
                )
            if (key := (gate, arrow.source, arrow.kind)) not in members:
                members[key] = len(found)
                found.append(Member(0, gate))
            return End(members[key])

        legs: dict[Leg, int] = {}
        taken = [
            legs.setdefault(Leg(end(n, tail, "entry"), end(n, head, "exit"), self._arrows[n].kind), len(legs))
            for n, _, tail, head in passages
        ]
        sequences = [[members[box.key] for box in calls] for calls in _call_sequences(boxes)]
        return Level(found, list(legs), sequences, self._rank_gap), taken


def _call_sequences(siblings: list[Box]) -> list[list[Box]]:
    """The calls of each module, first to last."""
    calls = defaultdict(list)
    for box in sorted((box for box in siblings if box.call), key=lambda box: box.call or 0):
        calls[box.label if box.module is None else box.module].append(box)
    return list(calls.values())
