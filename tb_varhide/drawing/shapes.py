"""Graphviz's attributes for the outlines of boxes and for the lines of arrows."""

from __future__ import annotations

from tb_varhide.drawing.colours import Paint
from tb_varhide.drawing.look import COLOURS, FONT
from tb_varhide.view.model import Arrow, Box

DEFAULTS = (
    f'graph [pad=0.2, fontname="{FONT}"]; node [fontname="{FONT}"]; edge [fontname="{FONT}", arrowsize=0.7]'
)

_OUTLINES = {
    "variable": "solid",
    "more": "rounded,dashed",
    "outside": "rounded,dashed",
}
_LINES = {  # colour, style and width
    "data": ("line", "solid", 1.2),
    "variable": ("variable", "dashed", 1.5),
    "control": ("line", "dotted", 1.2),
    "copy": ("copy", "dashed", 2),
}
_HUB_OPACITY = "66"


def outline(box: Box, paint: Paint) -> str:
    style = _OUTLINES.get(box.kind, "rounded")
    return f'style="{style},filled", color="{paint.outline}", fillcolor="{paint.fill}"'


def line(arrow: Arrow) -> str:
    name, style, width = _LINES[arrow.kind]
    colour = COLOURS[name] + (_HUB_OPACITY if arrow.hub else "")
    style = "dashed" if arrow.bridged and style == "solid" else style
    return f'color="{colour}", style={style}, penwidth={width}'
