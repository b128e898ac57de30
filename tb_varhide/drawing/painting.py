"""A composition as DOT in which all has its place, so that Graphviz only paints it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.drawing import shapes
from tb_varhide.drawing.colours import Colouring
from tb_varhide.drawing.composition import SHEET_OFFSETS, Composition
from tb_varhide.drawing.geometry import Rect, around
from tb_varhide.drawing.graphviz import POINTS_PER_INCH
from tb_varhide.drawing.look import is_deck
from tb_varhide.view.model import Box, View


def write_placed(view: View, colouring: Colouring, composition: Composition) -> str:
    return "\n".join(_Painter(view, colouring, composition).lines())


class _Painter:
    def __init__(self, view: View, colouring: Colouring, composition: Composition) -> None:
        self._view, self._paints, self._composition = view, colouring.paints, composition
        self._ids = {box.key: f"n{number}" for number, box in enumerate(view.boxes)}
        self._children: dict[str | None, list[Box]] = defaultdict(list)
        for box in view.boxes:
            self._children[box.parent].append(box)
        layout, _, labels, footer = composition
        rects = [*layout.rects.values(), footer.rect, *(label.rect for label in labels.values())]
        rects += (layout.rects[box.key].moved(SHEET_OFFSETS[0]) for box in view.boxes if is_deck(box))
        self._bounds = around(rects, layout.routes.values())

    def lines(self) -> Iterator[str]:
        layout, _, labels, footer = self._composition
        yield "digraph model {"
        yield shapes.DEFAULTS
        yield "node [shape=box, fixedsize=shape, margin=0]"
        yield from self._members(None)
        for number, route in layout.routes.items():
            arrow = self._view.arrows[number]
            look = [shapes.line(arrow), f'pos="e,{" ".join(map(self._point, [route.tip, *route.points]))}"']
            if label := labels.get(number):
                look.append(f'label=<{label.markup}>, lp="{self._point(label.rect.centre)}"')
            yield f"{self._node_in(arrow.source)} -> {self._node_in(arrow.target)} [{', '.join(look)}]"
        yield f"footer [shape=none, {self._placed(footer.rect)}, label=<{footer.markup}>]"
        yield f"graph [{self._corners(self._bounds)}, outputorder=nodesfirst, notranslate=true]"
        yield "}"

    def _members(self, parent: str | None) -> Iterator[str]:
        layout, faces, _, _ = self._composition
        for box in self._children[parent]:
            name, rect, look = (
                self._ids[box.key],
                layout.rects[box.key],
                shapes.outline(box, self._paints[box.key]),
            )
            # Graphviz paints a cluster before what it holds.
            sheets = SHEET_OFFSETS if is_deck(box) else ()
            for number, offset in enumerate(sheets):
                corners = self._corners(rect.moved(offset))
                yield f'subgraph cluster_{name}_{number} {{ graph [{look}, {corners}, label=""]'
            if header := layout.headers.get(box.key):
                label = f'label=<{faces[box.key]}>, lp="{self._point(header.centre)}"'
                yield f"subgraph cluster_{name} {{ graph [{look}, {self._corners(rect)}, {label}]"
                yield from self._members(box.key)
                yield "}"
            else:
                label = 'shape=circle, label=""' if box.kind == "junction" else f"label=<{faces[box.key]}>"
                yield f"{name} [{look}, {self._placed(rect)}, {label}]"
            yield "}" * len(sheets)

    def _node_in(self, key: str) -> str:
        return self._node_in(self._children[key][0].key) if key in self._children else self._ids[key]

    def _point(self, point: complex) -> str:
        """Graphviz's y axis points up."""
        return f"{point.real - self._bounds.x:.2f},{self._bounds.y + self._bounds.height - point.imag:.2f}"

    def _corners(self, rect: Rect) -> str:
        return f'bb="{self._point(rect.corner + rect.height * 1j)},{self._point(rect.corner + rect.width)}"'

    def _placed(self, rect: Rect) -> str:
        inches = rect.size / POINTS_PER_INCH
        return f'pos="{self._point(rect.centre)}", width={inches.real:.4f}, height={inches.imag:.4f}'
