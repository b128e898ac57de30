"""A view in Graphviz's language. Boxes are numbered, so a name is only ever the text of a label."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from tb_varhide.drawing import labels, theme
from tb_varhide.view.model import Arrow, Box, View

Direction = Literal["down", "right"]

_LOOSE_BOXES_PER_ROW = 4
_BOX_STYLES = {"variable": "filled", "more": "rounded,filled,dashed", "outside": "rounded,filled,dashed"}


def write_dot(view: View, direction: Direction = "down") -> str:
    return "".join(f"{line}\n" for line in _Writer(view).lines(direction))


class _Writer:
    def __init__(self, view: View) -> None:
        self._view = view
        self._ids = {box.key: f"n{number}" for number, box in enumerate(view.boxes)}
        self._children: dict[str | None, list[Box]] = defaultdict(list)
        for box in view.boxes:
            self._children[box.parent].append(box)
        self._joined = {key for arrow in view.arrows if not arrow.hub for key in (arrow.source, arrow.target)}

    def lines(self, direction: Direction) -> Iterator[str]:
        font = f'fontname="{theme.FONT}"'
        rankdir = "TB" if direction == "down" else "LR"
        yield "digraph model {"
        yield f"  graph [rankdir={rankdir}, ranksep=0.3, nodesep=0.3, pad=0.2, labeljust=l, {font}]"
        yield f'  node [shape=box, width=0.8, height=0.35, margin="0.1,0.04", {font}]'
        yield f"  edge [arrowsize=0.6, penwidth=1.2, {font}]"
        yield from self._members(None, "  ")
        yield from (f"  {self._arrow(arrow)}" for arrow in self._view.arrows)
        # Last, because a cluster inherits what was set before it.
        yield f"  graph [labelloc=b, label=<{labels.footer(self._view)}>]"
        yield "}"

    def _members(self, parent: str | None, indent: str) -> Iterator[str]:
        loose = []
        for box in self._children[parent]:
            name = self._ids[box.key]
            if box.key in self._children:
                yield f"{indent}subgraph cluster_{name} {{"
                yield f"{indent}  graph [{_frame_look(box)}, label=<{labels.face(box)}>]"
                yield from self._members(box.key, f"{indent}  ")
                yield f"{indent}}}"
            else:
                yield f"{indent}{name} [{_box_look(box)}, label=<{labels.face(box)}>]"
                if box.key not in self._joined:
                    loose.append(name)
        # Invisible edges wrap unconnected boxes into a block, where Graphviz would draw one long row.
        per_row = max(_LOOSE_BOXES_PER_ROW, math.ceil(math.sqrt(len(loose) / 2)))
        for upper, lower in zip(loose, loose[per_row:], strict=False):
            yield f"{indent}{upper} -> {lower} [style=invis]"

    def _arrow(self, arrow: Arrow) -> str:
        is_variable = arrow.kind == "variable"
        colour = (theme.VARIABLE if is_variable else theme.LINE) + (theme.HUB_OPACITY if arrow.hub else "")
        style = "dotted" if arrow.kind == "control" else "dashed" if is_variable or arrow.bridged else "solid"
        look = [f'color="{colour}"', f"style={style}"]
        if arrow.hub:
            look.append("constraint=false")
        elif arrow.kind == "data":
            look.append("weight=4")
        if arrow.label and not arrow.hub:
            look.append(f"label=<{labels.arrow_label(arrow)}>")
        return f"{self._ids[arrow.source]} -> {self._ids[arrow.target]} [{', '.join(look)}]"


def _frame_look(box: Box) -> str:
    outline = theme.colours_of(box).outline
    return f'style="rounded,filled", color="{outline}", fillcolor="{outline}{theme.FRAME_OPACITY}", margin=12'


def _box_look(box: Box) -> str:
    colours = theme.colours_of(box)
    style = _BOX_STYLES.get(box.kind, "rounded,filled")
    return f'style="{style}", color="{colours.outline}", fillcolor="{colours.fill}"'
