"""A view with its geometry: measure the writing, lay the boxes out, then place the labels and the footer."""

from __future__ import annotations

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from tb_varhide.drawing import labels, markup
from tb_varhide.drawing.colours import Colouring
from tb_varhide.drawing.footer import footer
from tb_varhide.drawing.geometry import Rect, around, clamp, rect_at
from tb_varhide.drawing.graphviz import Graphviz
from tb_varhide.drawing.layout import Layout, lay_out
from tb_varhide.drawing.layout.arrow_labels import place_labels
from tb_varhide.drawing.look import SPACING, Direction, is_deck, is_part
from tb_varhide.view.model import Box, View

SHEET_OFFSETS = (7 + 7j, 3.5 + 3.5j)

_BOX_PADDING, _HEADER_PADDING = 20 + 10j, 12 + 8j
_LEAST_WIDTH = 60
_JUNCTION_SIZE = 8 + 8j
_AROUND_LABEL = 26
_ABOVE_FOOTER = 24


class Writing(NamedTuple):
    markup: str
    rect: Rect


class Composition(NamedTuple):
    layout: Layout
    faces: dict[str, str]  # markup, by key
    labels: dict[int, Writing]  # by the arrow's number
    footer: Writing


def compose(view: View, colouring: Colouring, direction: Direction, graphviz: Graphviz) -> Composition:
    rows = {box.key: labels.face(box, colouring.paints[box.key], direction) for box in view.boxes}
    texts = {number: labels.arrow_label(arrow) for number, arrow in enumerate(view.arrows) if arrow.label}
    footer_rows = footer(view, colouring)
    measured = graphviz.measure(chain(*rows.values(), texts.values(), footer_rows))

    sizes = {box.key: _size_of(box, markup.column_size(rows[box.key], measured)) for box in view.boxes}
    rank_gap = SPACING["rankGap"]
    if direction == "down":
        sizes |= _evened(view.boxes, sizes)
    else:
        # A label lies along its arrow, which must be long enough for it.
        widest = max((measured[texts[n]].real for n in texts if view.arrows[n].kind != "copy"), default=0)
        rank_gap = clamp(widest + _AROUND_LABEL, rank_gap, SPACING["longestRankGap"])
    layout = lay_out(view, sizes, rank_gap, direction, graphviz)

    closed = [box for box in view.boxes if box.key not in layout.headers]
    writing = [*layout.headers.values(), *(layout.rects[box.key] for box in closed)]
    sheets = {box.key: layout.rects[box.key].moved(SHEET_OFFSETS[0]) for box in view.boxes if is_deck(box)}
    writing += (sheets[box.key] for box in closed if box.key in sheets)
    frames = [*(layout.rects[key] for key in layout.headers), *sheets.values()]
    label_sizes = {n: measured[texts[n]] for n in layout.routes if n in texts and not view.arrows[n].hub}
    spots = place_labels(label_sizes, layout.routes, writing, frames)

    whole = around([*layout.rects.values(), *spots.values()], layout.routes.values())
    size = markup.column_size(footer_rows, measured)
    corner = complex(min(whole.x, whole.centre.real - size.real / 2), whole.y + whole.height + _ABOVE_FOOTER)
    return Composition(
        layout,
        {b.key: markup.column(rows[b.key], "left" if b.open else "center", measured) for b in view.boxes},
        {number: Writing(texts[number], spot) for number, spot in spots.items()},
        Writing(markup.column(footer_rows, "left", measured), rect_at(corner, size)),
    )


def _size_of(box: Box, writing: complex) -> complex:
    if box.kind == "junction":
        return _JUNCTION_SIZE
    size = writing + (_HEADER_PADDING if box.open else _BOX_PADDING)
    return size if box.open else complex(max(size.real, _LEAST_WIDTH), size.imag)


def _evened(boxes: list[Box], sizes: dict[str, complex]) -> dict[str, complex]:
    """The closed parts of one frame get one width, so that they stack as a neat column."""
    parts = [b for b in boxes if is_part(b) and not b.open and sizes[b.key].real <= SPACING["widestEvened"]]
    widths: dict[str | None, float] = defaultdict(float)
    for box in parts:
        widths[box.parent] = max(widths[box.parent], sizes[box.key].real)
    return {box.key: complex(widths[box.parent], sizes[box.key].imag) for box in parts}
