"""Stacks a frame's ranks as bands, and draws its legs: straight through the bands, curved in the gaps."""

from __future__ import annotations

from itertools import accumulate
from typing import NamedTuple

from tb_varhide.drawing.geometry import HEAD_LENGTH, Rect, Route, around, clamp, rect_at
from tb_varhide.drawing.layout.lanes import Layering
from tb_varhide.drawing.layout.level import End, Leg, Level, Placement
from tb_varhide.drawing.look import SPACING

_CORNER = 22
# Arrows of different kinds meet a box apart, by these shares of its corner.
_SHIFTS = {"data": 0, "variable": 0.4, "control": -0.4, "copy": 0.8}
_STRAIGHT = 2
# A gap grows with the widest turn in it, or a broad fan would be one flat smear.
_LEAST_SLOPE, _MOST_ADDED = 1 / 7, 60


class _Turn(NamedTuple):
    """A curve in the gap under the rank `gap`. Each end lies on the gap's upper side (0) or its lower (1)."""

    gap: int
    start: float
    end: float
    start_side: int
    end_side: int


class _Bands:
    def __init__(self, level: Level, layering: Layering, across: list[float]) -> None:
        self._level, self._layering, self._across = level, layering, across
        self._courses = [
            self._course(leg, lanes) for leg, lanes in zip(level.legs, layering.lanes, strict=True)
        ]

        # The gaps next to the gates are mere padding, unless a leg turns in them.
        self._gaps = [level.rank_gap] * layering.last
        self._gaps[0] = self._gaps[-1] = SPACING["framePadding"]
        for turn in (turn for _, turns in self._courses for turn in turns):
            wanted = clamp(
                abs(turn.end - turn.start) * _LEAST_SLOPE, level.rank_gap, level.rank_gap + _MOST_ADDED
            )
            self._gaps[turn.gap] = max(self._gaps[turn.gap], wanted)

        sizes = list(zip((member.size for member in level.members), layering.ranks, across, strict=False))
        depths = [0.0] * (layering.last + 1)
        for size, rank, _ in sizes:
            depths[rank] = max(depths[rank], size.imag)
        self._tops = [0.0, *accumulate(depth + gap for depth, gap in zip(depths, self._gaps, strict=False))]
        self._rects = [
            rect_at(complex(x, self._tops[rank] + depths[rank] / 2) - size / 2, size)
            for size, rank, x in sizes
        ]

    def placement(self) -> Placement:
        routes = [
            self._route(leg, *course) for leg, course in zip(self._level.legs, self._courses, strict=True)
        ]
        return Placement(self._rects, routes, self._tops[-1])

    def _attached(self, leg: Leg, end: End, near: float) -> float:
        size, middle = self._level.members[end.member].size, self._across[end.member]
        if end.offset is not None:
            return middle - size.real / 2 + end.offset
        corner = min(_CORNER, size.real / 2, size.imag / 2)
        reach, shift = size.real / 2 - corner, _SHIFTS[leg.kind] * corner
        return clamp(near - shift, middle - reach, middle + reach) + shift

    def _course(self, leg: Leg, lanes: list[int]) -> tuple[float, list[_Turn]]:
        """Where across the leg starts, and its turns."""
        between = [self._across[lane] for lane in lanes]
        aim = self._attached(leg, leg.head, self._across[leg.head.member])
        start = x = self._attached(leg, leg.tail, [*between, aim][0])
        first, last = (self._layering.ranks[end.member] for end in (leg.tail, leg.head))
        turns = []
        for step, stop in enumerate([*between, self._attached(leg, leg.head, [start, *between][-1])]):
            if abs(stop - x) <= _STRAIGHT:
                continue
            if self._layering.is_level(leg):
                turns.append(_Turn(first - 1, x, stop, 1, 1))
            elif first < last:
                turns.append(_Turn(first + step, x, stop, 0, 1))
            else:
                turns.append(_Turn(first - step, x, stop, step > 0, step == len(between)))
            x = stop
        return start, turns

    def _route(self, leg: Leg, start: float, turns: list[_Turn]) -> Route:
        tail, head = self._rects[leg.tail.member], self._rects[leg.head.member]
        is_level = self._layering.is_level(leg)
        if is_level:
            line = around(rect_at(rect.centre, 0) for rect in (tail, head))
            if sum(rect.overlaps(line) for rect in self._rects) <= 2:
                return _straight_across(tail, head)
        points = [complex(start, tail.y if is_level else tail.y + tail.height)]

        def line_to(point: complex) -> None:
            points.extend([points[-1], point, point])

        for turn in turns:
            lower = self._tops[turn.gap + 1]
            sides = (lower - self._gaps[turn.gap], lower - HEAD_LENGTH)
            bend = sides[1 - turn.end_side] if turn.start_side == turn.end_side else sum(sides) / 2
            line_to(complex(turn.start, sides[turn.start_side]))
            points += [
                complex(turn.start, bend),
                complex(turn.end, bend),
                complex(turn.end, sides[turn.end_side]),
            ]
        tip = complex(points[-1].real, head.y)
        line_to(tip - HEAD_LENGTH * 1j * leg.head.is_whole)
        return Route(points, tip)


def _straight_across(tail: Rect, head: Rect) -> Route:
    sign = 1 if head.x > tail.x else -1
    start, tip = tail.centre + sign * tail.width / 2, head.centre - sign * head.width / 2
    end = tip - sign * HEAD_LENGTH
    return Route([start, start, end, end], tip)


def stack(level: Level, layering: Layering, across: list[float]) -> Placement:
    return _Bands(level, layering, across).placement()
