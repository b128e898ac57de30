"""The inside of one frame as a problem of its own, top to bottom. An inner frame is a box with gates."""

from __future__ import annotations

from typing import Literal, NamedTuple

from tb_varhide.drawing.geometry import Rect, Route
from tb_varhide.view.model import ArrowKind

# Arrows cross a frame's outline at gates: entries on its top side, exits at the bottom.
Gate = Literal["entry", "exit"]


class Member(NamedTuple):
    size: complex
    gate: Gate | None = None


class End(NamedTuple):
    member: int
    offset: float | None = None  # of the gate from the left side, where the arrow passes into the member
    is_whole: bool = False  # the arrow begins or ends at this member itself


class Leg(NamedTuple):
    """The part of an arrow that lies in one frame."""

    tail: End
    head: End
    kind: ArrowKind


class Level(NamedTuple):
    members: list[Member]
    legs: list[Leg]
    sequences: list[list[int]]  # members that stand side by side in this order, as far as the flow lets them
    rank_gap: float


class Placement(NamedTuple):
    rects: list[Rect]  # of the members
    routes: list[Route]  # of the legs
    height: float  # from the entries to the exits
