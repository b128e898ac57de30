"""A view as a file. The layout and the painting are the tab's own, from frontend/src/files/."""

from __future__ import annotations

import os
from pathlib import Path

from tb_varhide.drawing.framing import framed
from tb_varhide.drawing.page import write_page
from tb_varhide.drawing.state import state_for
from tb_varhide.drawing.still import render
from tb_varhide.drawing.style import ColourBy, Direction, Style, style_of
from tb_varhide.errors import VarhideError

__all__ = [
    "ColourBy",
    "Direction",
    "Style",
    "format_of",
    "framed",
    "name_of",
    "render",
    "state_for",
    "style_of",
    "write_page",
]


def format_of(path: str, *, is_stream: bool = False) -> str:
    """Fails before the work if a file of this name cannot be made."""
    extension = Path(path).suffix.lower()[1:]
    if extension in ("svg", "png", "pdf", "html", "dot"):
        return extension
    if is_stream:
        return "dot"
    raise VarhideError(f"{path}: the name must end in .svg, .png, .pdf, .html or .dot")


def name_of(source: object) -> str:
    """What a page or a run is called. Of a path it is only the last part, since a page is sent to others."""
    if isinstance(source, str | os.PathLike):
        return os.path.basename(os.path.abspath(source))
    name = getattr(source, "name", None)
    return name if name and isinstance(name, str) else type(source).__name__
