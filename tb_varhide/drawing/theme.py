"""The tab's light theme, as frontend/src/styles/theme.css and canvas/colours.ts give it."""

from __future__ import annotations

import colorsys
from dataclasses import dataclass

from tb_varhide.view.model import Box

FONT = "Arial"

PAPER = "#ffffff"
INK = "#1d2430"
MUTED = "#596273"
OUTLINE = "#98a1b0"
LINE = "#727c8d"
SCOPE = "#eceff4"
CONSTANT_WASH = "#e9ecf1"
VARIABLE = "#c85a00"
CHIP_OUTLINE = "#dd9a5c"
WEIGHT_INK = "#6e3f00"
WEIGHT_WASH = "#fdeed3"

# To append to a colour.
FRAME_OPACITY = "12"
HUB_OPACITY = "40"

_HUES = (212, 150, 280, 340, 48, 186, 95, 245, 8, 310)
_GOLDEN_ANGLE = 137.5


@dataclass(frozen=True)
class Colours:
    fill: str
    outline: str
    badge: str = MUTED


def colours_of(box: Box) -> Colours:
    if box.module is not None:
        hue = _HUES[box.module] if box.module < len(_HUES) else box.module * _GOLDEN_ANGLE % 360
        return Colours(_hsl(hue, 0.80, 0.92), _hsl(hue, 0.55, 0.46), _hsl(hue, 0.65, 0.29))
    if box.kind == "variable":
        return Colours(WEIGHT_WASH, VARIABLE)
    if box.kind == "input":
        return Colours(PAPER, INK)
    return Colours(SCOPE if is_container(box) else PAPER, OUTLINE)


def is_container(box: Box) -> bool:
    return box.open is not None or box.kind == "layer"


def _hsl(hue: float, saturation: float, lightness: float) -> str:
    channels = colorsys.hls_to_rgb(hue / 360, lightness, saturation)
    return "#" + "".join(f"{round(channel * 255):02x}" for channel in channels)
