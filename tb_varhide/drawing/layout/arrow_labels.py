"""Finds each arrow's label a spot beside its line that is free of boxes, lines and other labels."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise, product

from tb_varhide.drawing.geometry import Rect, Route, rect_at

_CELL = 64
_SPACING = 5  # of the points that stand for a line
_FIRST_STOP, _MOST_STOPS, _SHORT_LINE = 19, 60, 135
_CLEARANCES = (6, 14)  # the wider one clears a slanting line
_SAMPLES_PER_CURVE = 12


class _Obstacles:
    """Rectangles in a grid, so that a test looks only at those nearby."""

    def __init__(self, rects: Iterable[Rect]) -> None:
        self._cells: dict[tuple[int, int], list[Rect]] = defaultdict(list)
        for rect in rects:
            self.add(rect)

    def add(self, rect: Rect) -> None:
        for cell in _cells_of(rect):
            self._cells[cell].append(rect)

    def touch(self, rect: Rect) -> bool:
        return any(rect.overlaps(other) for cell in _cells_of(rect) for other in self._cells[cell])


def place_labels(
    sizes: Mapping[int, complex], routes: Mapping[int, Route], writing: Iterable[Rect], frames: Iterable[Rect]
) -> dict[int, Rect]:
    """By the arrow's number. A label that finds no spot is left off."""
    lines = {arrow: _points_back(route) for arrow, route in routes.items()} if sizes else {}
    dot = complex(_SPACING, _SPACING)
    taken = _Obstacles(
        [*writing, *(rect_at(point - dot / 2, dot) for line in lines.values() for point in line)]
    )
    sides = _Obstacles(side for frame in frames for side in _sides_of(frame))
    placed = {}
    for arrow, size in sizes.items():
        spots = (spot for spot in _spots_along(lines[arrow], size) if not taken.touch(spot))
        if first := next(spots, None):
            clear = first if not sides.touch(first) else next((s for s in spots if not sides.touch(s)), first)
            placed[arrow] = clear
            taken.add(rect_at(clear.corner - dot / 2, size + dot))
    return placed


def _points_back(route: Route) -> list[complex]:
    """Evenly spaced, from the tip. Nearer its start, other arrows may share the line."""
    corners = [route.tip]
    for end in range(len(route.points), 1, -3):
        a, b, c, d = route.points[end - 4 : end]
        shares = (1 - step / _SAMPLES_PER_CURVE for step in range(_SAMPLES_PER_CURVE + 1))
        corners += [(1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d for t in shares]
    points, to_go = [], 0.0
    for here, there in pairwise(corners):
        length = abs(there - here)
        while to_go < length:
            points.append(here + (there - here) * to_go / length)
            to_go += _SPACING
        to_go -= length
    return points


def _spots_along(line: list[complex], size: complex) -> Iterator[Rect]:
    """The best first. A short line has its label at the middle."""
    first = len(line) // 2 if len(line) * _SPACING <= _SHORT_LINE else round(_FIRST_STOP / _SPACING)
    for point, clearance in product(line[first : first + _MOST_STOPS], _CLEARANCES):
        beside, above = size.real / 2 + clearance, (size.imag / 2 + clearance) * -1j
        yield from (rect_at(point + step - size / 2, size) for step in (beside, -beside, above, -above))


def _sides_of(frame: Rect) -> list[Rect]:
    level = [frame._replace(y=y, height=0) for y in (frame.y, frame.y + frame.height)]
    return level + [frame._replace(x=x, width=0) for x in (frame.x, frame.x + frame.width)]


def _cells_of(rect: Rect) -> Iterable[tuple[int, int]]:
    columns = range(math.floor(rect.x / _CELL), math.floor((rect.x + rect.width) / _CELL) + 1)
    return product(columns, range(math.floor(rect.y / _CELL), math.floor((rect.y + rect.height) / _CELL) + 1))
