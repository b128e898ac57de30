"""A view as a picture file, in the look of the tab."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from tb_varhide.drawing.colours import ColourBy, Colouring
from tb_varhide.drawing.composition import compose
from tb_varhide.drawing.dot import write_dot
from tb_varhide.drawing.graphviz import Graphviz, find_dot
from tb_varhide.drawing.look import Direction
from tb_varhide.drawing.painting import write_placed
from tb_varhide.drawing.state import state_for
from tb_varhide.errors import VarhideError
from tb_varhide.view.model import View

__all__ = ["ColourBy", "Direction", "format_of", "render", "state_for"]

_FULL_SECONDS, _QUICK_SECONDS = 30, 120


def format_of(path: str, *, is_stream: bool = False) -> str:
    """Fails before the work if a file of this name cannot be made."""
    extension = Path(path).suffix.lower()[1:]
    if extension not in ("svg", "png", "pdf", "dot"):
        if is_stream:
            return "dot"
        raise VarhideError(f"{path}: the name must end in .svg, .png, .pdf or .dot")
    if extension != "dot":
        find_dot()
    return extension


def render(
    view: View, format: str, direction: Direction, colour_by: ColourBy, warn: Callable[[str], None]
) -> bytes:
    """A layout that fails or runs long gives way to a cheaper one, which is Graphviz's own."""
    colouring = Colouring(view, colour_by)
    if format == "dot":
        return write_dot(view, colouring, direction).encode()
    graphviz = Graphviz(_FULL_SECONDS, warn)
    try:
        placed = write_placed(view, colouring, compose(view, colouring, direction, graphviz))
        return graphviz.render(placed, format, is_placed=True)
    except VarhideError as failure:
        plain = write_dot(view, colouring, direction)
        picture = Graphviz(_QUICK_SECONDS, warn).render(plain, format, is_placed=False)
        warn(f"this is a simpler layout; for the full one, {failure}")
        return picture
