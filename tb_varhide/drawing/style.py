"""The choices that change how a view is drawn, and not what is in it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, get_args

from tb_varhide.errors import VarhideError
from tb_varhide.passes.options import require_choice
from tb_varhide.view.model import Measure

Direction = Literal["down", "right"]
ColourBy = Literal["module", "optimizer", "trainable", "device", "op", Measure]


@dataclass(frozen=True)
class Style:
    direction: Direction = "down"
    colour_by: ColourBy = "module"
    wrap: bool = True  # a still picture that is too long for a page is broken into columns
    title: str | None = None
    totals: str = ""
    notes: bool = True  # the footer says what is hidden, and has the view's notes


def style_of(
    direction: Any, colour_by: Any, title: Any = None, *, wrap: bool = True, notes: bool = True
) -> Style:
    require_choice("direction", direction, get_args(Direction))
    require_choice("colour_by", colour_by, get_args(ColourBy))
    if not isinstance(title, str | None):
        raise VarhideError(f"title must be text, not {title!r}")
    return Style(direction, colour_by, wrap=bool(wrap), title=title, notes=bool(notes))
