"""Draws a frame around members that have their places, and finds its header a place between the gates."""

from __future__ import annotations

from typing import NamedTuple

from tb_varhide.drawing.geometry import Rect, Route, around
from tb_varhide.drawing.layout.level import Level, Placement
from tb_varhide.drawing.look import SPACING, Direction

_GATE_CLEARANCE = 6


class Enclosed(NamedTuple):
    """Places are counted from the frame's top left corner."""

    size: complex
    header_offset: float
    rects: list[Rect]
    routes: list[Route]


def enclose(level: Level, inside: Placement, header: complex, direction: Direction) -> Enclosed:
    """Left to right, the header lies along the left side, where no gate is."""
    whole, padding = around(inside.rects, inside.routes), SPACING["framePadding"]
    left, width, offset = whole.x - padding, whole.width + 2 * padding, 0.0
    if direction == "down":
        pairs = zip(inside.rects, level.members, strict=True)
        gates = sorted(rect.x - left for rect, member in pairs if member.gate == "entry")
        for gate in gates:
            if offset + header.real + _GATE_CLEARANCE > gate:
                offset = gate + _GATE_CLEARANCE
        if offset + header.real > width:
            lacking = header.real + _GATE_CLEARANCE - gates[0] if gates else (header.real - width) / 2
            # On both sides, so that the members stay in the middle.
            left, width, offset = left - lacking, width + 2 * lacking, 0
        above, height = header.imag, header.imag + inside.height
    else:
        left, width, height = left - header.real, width + header.real, max(inside.height, header.imag)
        above = (height - inside.height) / 2
    shift = complex(-left, above)
    rects, routes = (
        [rect.moved(shift) for rect in inside.rects],
        [route.moved(shift) for route in inside.routes],
    )
    return Enclosed(complex(width, height), offset, rects, routes)
