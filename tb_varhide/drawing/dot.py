"""A view as plain DOT, for Graphviz to lay out. Boxes are numbered, so a name is only the text of a label."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.drawing import labels, markup, shapes
from tb_varhide.drawing.colours import Colouring
from tb_varhide.drawing.footer import footer
from tb_varhide.drawing.look import Direction, is_deck
from tb_varhide.view.model import Arrow, Box, View

_LOOSE_BOXES_PER_ROW = 4


def write_dot(view: View, colouring: Colouring, direction: Direction) -> str:
    return "".join(f"{line}\n" for line in _Writer(view, colouring, direction).lines())


class _Writer:
    def __init__(self, view: View, colouring: Colouring, direction: Direction) -> None:
        self._view, self._colouring, self._direction = view, colouring, direction
        self._ids = {box.key: f"n{number}" for number, box in enumerate(view.boxes)}
        self._children: dict[str | None, list[Box]] = defaultdict(list)
        for box in view.boxes:
            self._children[box.parent].append(box)
        self._joined = {key for arrow in view.arrows if not arrow.hub for key in (arrow.source, arrow.target)}

    def lines(self) -> Iterator[str]:
        rankdir = "TB" if self._direction == "down" else "LR"
        yield "digraph model {"
        yield f"  {shapes.DEFAULTS}"
        yield f"  graph [rankdir={rankdir}, ranksep=0.3, nodesep=0.3, labeljust=l, compound=true]"
        yield '  node [shape=box, width=0.8, height=0.35, margin="0.1,0.04"]'
        yield from self._members(None, "  ")
        yield from (f"  {self._arrow(arrow)}" for arrow in self._view.arrows)
        # Last, because a cluster inherits what was set before it.
        yield f"  graph [labelloc=b, label=<{markup.column(footer(self._view, self._colouring), 'left')}>]"
        yield "}"

    def _members(self, parent: str | None, indent: str) -> Iterator[str]:
        loose = []
        for box in self._children[parent]:
            name, paint = self._ids[box.key], self._colouring.paints[box.key]
            face = markup.column(labels.face(box, paint, self._direction), "left" if box.open else "center")
            look = f"{shapes.outline(box, paint)}, label=<{face}>"
            if box.key in self._children:
                yield f"{indent}subgraph cluster_{name} {{"
                yield f"{indent}  graph [{look}, margin=12]"
                yield from self._members(box.key, f"{indent}  ")
                yield f"{indent}}}"
            else:
                yield f"{indent}{name} [{'peripheries=2, ' * is_deck(box)}{look}]"
                if box.key not in self._joined:
                    loose.append(name)
        # Invisible edges wrap unconnected boxes into a block, where Graphviz would draw one long row.
        per_row = max(_LOOSE_BOXES_PER_ROW, math.ceil(math.sqrt(len(loose) / 2)))
        for upper, lower in zip(loose, loose[per_row:], strict=False):
            yield f"{indent}{upper} -> {lower} [style=invis]"

    def _arrow(self, arrow: Arrow) -> str:
        look = [shapes.line(arrow)]
        if arrow.hub or arrow.kind == "copy":
            look.append("constraint=false")
        elif arrow.kind == "data":
            look.append("weight=4")
        if arrow.label and not arrow.hub:
            look.append(f"label=<{markup.column([labels.arrow_label(arrow)], 'left')}>")
        ends = {"ltail": arrow.source, "lhead": arrow.target}
        look += (f"{end}=cluster_{self._ids[key]}" for end, key in ends.items() if key in self._children)
        return f"{self._node_in(arrow.source)} -> {self._node_in(arrow.target)} [{', '.join(look)}]"

    def _node_in(self, key: str) -> str:
        """An edge to a cluster is one to a node in it, cut off at the outline."""
        return self._node_in(self._children[key][0].key) if key in self._children else self._ids[key]
