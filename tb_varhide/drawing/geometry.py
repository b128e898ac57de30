"""Points are complex numbers, with the imaginary axis pointing down."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import NamedTuple

HEAD_LENGTH = 7


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def corner(self) -> complex:
        return complex(self.x, self.y)

    @property
    def size(self) -> complex:
        return complex(self.width, self.height)

    @property
    def centre(self) -> complex:
        return self.corner + self.size / 2

    def moved(self, by: complex) -> Rect:
        return rect_at(self.corner + by, self.size)

    def overlaps(self, other: Rect) -> bool:
        across = self.x < other.x + other.width and other.x < self.x + self.width
        return across and self.y < other.y + other.height and other.y < self.y + self.height


class Route(NamedTuple):
    """A chain of cubic Bézier curves (3n + 1 points), then an arrowhead from its end to `tip`."""

    points: list[complex]
    tip: complex

    def mapped(self, move: Callable[[complex], complex]) -> Route:
        return Route([move(point) for point in self.points], move(self.tip))

    def moved(self, by: complex) -> Route:
        return self.mapped(lambda point: point + by)

    def then(self, following: Route) -> Route:
        """Both go down where they meet, and the second is nudged in line to mend a rounding error."""
        end, start = self.points[-1], following.points[0]
        points = [*following.points, following.tip]
        straight = len(list(takewhile(lambda point: point.real == start.real, points)))
        *points, tip = [complex(end.real, point.imag) for point in points[:straight]] + points[straight:]
        return Route([*self.points, end, points[0], *points], tip)


def rect_at(corner: complex, size: complex) -> Rect:
    return Rect(corner.real, corner.imag, size.real, size.imag)


def around(rects: Iterable[Rect], routes: Iterable[Route] = ()) -> Rect:
    points = [point for rect in rects for point in (rect.corner, rect.corner + rect.size)]
    points += [point for route in routes for point in route.points]
    xs, ys = [point.real for point in points or [0j]], [point.imag for point in points or [0j]]
    return Rect(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


def flipped(point: complex) -> complex:
    return complex(point.imag, point.real)


def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
