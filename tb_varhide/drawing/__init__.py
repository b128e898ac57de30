"""A view as a file. The layout and the painting are the tab's own, from frontend/src/files/."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import get_args

from tb_varhide.drawing.framing import framed
from tb_varhide.drawing.heading import totals_of
from tb_varhide.drawing.page import write_page
from tb_varhide.drawing.state import state_for
from tb_varhide.drawing.still import render
from tb_varhide.drawing.style import ColourBy, Direction, Style, style_of
from tb_varhide.errors import VarhideError
from tb_varhide.sources.checkpoints import is_state_dict
from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.model import Measure
from tb_varhide.wording import listed

__all__ = [
    "ColourBy",
    "Direction",
    "Style",
    "file_of",
    "format_of",
    "framed",
    "name_of",
    "render",
    "state_for",
    "style_of",
    "write_page",
]


def file_of(
    viewer: Viewer, state: ViewState, format: str, name: str, style: Style, warn: Callable[[str], None]
) -> bytes:
    """`name` is the source's. A figure has it for a title, unless it is given one or an empty one."""
    if format == "html":
        return write_page(viewer, state, name, style)
    measure = next((some for some in get_args(Measure) if some == style.colour_by), None)
    view = viewer.view(replace(state, measure=measure))
    if style.title is None and format != "dot":
        style = replace(style, title=": ".join([name, *(crumb.label for crumb in view.breadcrumbs[-1:])]))
    return render(view, format, replace(style, totals=totals_of(viewer, state) if style.title else ""), warn)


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
    if isinstance(source, list | tuple):
        return listed(list(map(name_of, source)))
    if isinstance(source, Mapping):
        return "state dict" if is_state_dict(source) else listed(list(map(str, source)))
    name = getattr(source, "name", None) or getattr(source, "__name__", None)
    return name if name and isinstance(name, str) else type(source).__name__
