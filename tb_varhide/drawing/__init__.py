"""A view as a file. The layout and the painting are the tab's own, from frontend/src/files/."""

from __future__ import annotations

from pathlib import Path

from tb_varhide.drawing.state import state_for
from tb_varhide.drawing.still import render
from tb_varhide.drawing.style import ColourBy, Direction
from tb_varhide.errors import VarhideError

__all__ = ["ColourBy", "Direction", "format_of", "render", "state_for"]


def format_of(path: str, *, is_stream: bool = False) -> str:
    """Fails before the work if a file of this name cannot be made."""
    extension = Path(path).suffix.lower()[1:]
    if extension in ("svg", "png", "pdf", "dot"):
        return extension
    if is_stream:
        return "dot"
    raise VarhideError(f"{path}: the name must end in .svg, .png, .pdf or .dot")
