"""The colours of a view's boxes, and what they mean."""

from __future__ import annotations

import colorsys
from collections import defaultdict
from typing import Literal, NamedTuple

from tb_varhide.drawing.look import COLOURS, LOOK, is_part
from tb_varhide.view.model import Box, View

ColourBy = Literal["module", "optimizer", "trainable", "device", "op"]

_GOLDEN_ANGLE = 137.5
_MOST_NAMES = 2


class Paint(NamedTuple):
    fill: str
    outline: str
    badge: str = COLOURS["muted"]
    ink: str = COLOURS["ink"]
    small_ink: str = COLOURS["muted"]


class Colouring:
    def __init__(self, view: View, colour_by: ColourBy) -> None:
        self.colour_by = colour_by
        self._numbers: dict[str, int] = {}
        self.paints: dict[str, Paint] = {}
        names: dict[int, dict[str, None]] = defaultdict(dict)
        inherited: dict[str | None, int | None] = {None: None}
        for box in view.boxes:
            hue, name = self._tint(box)
            if hue is not None and hue != inherited[box.parent]:
                names[hue][name] = None
            inherited[box.key] = inherited[box.parent] if hue is None else hue
            paint = _plain(box) if hue is None else _tinted(hue)
            if box.open:
                beneath = self.paints[box.parent].fill if box.parent else COLOURS["paper"]
                paint = paint._replace(fill=_mixed(beneath, paint.outline, LOOK["frameOpacity"]))
            self.paints[box.key] = paint
        # A colour is named for the outermost boxes that have it.
        self.legend = [(_tinted(hue), _few_of(list(own))) for hue, own in names.items()]

    def _tint(self, box: Box) -> tuple[int | None, str]:
        if self.colour_by == "module":
            return None if box.module is None else _hue_at(box.module), box.label
        if self.colour_by == "trainable":
            name = "trains" if box.frozen == 0 else "frozen" if box.frozen == 1 else "partly frozen"
            return None if box.frozen is None else LOOK["trainingHues"][name], name
        value = {"optimizer": " and ".join(box.optimizers), "device": box.device, "op": box.op}[
            self.colour_by
        ]
        return (_hue_at(self._numbers.setdefault(value, len(self._numbers))), value) if value else (None, "")


def _plain(box: Box) -> Paint:
    if box.kind == "output":
        return Paint(
            COLOURS["terminal"], COLOURS["terminal"], ink=COLOURS["paper"], small_ink=COLOURS["paper"]
        )
    if box.kind == "variable":
        return Paint(COLOURS["weight-wash"], COLOURS["variable"])
    if box.kind == "junction":
        return Paint(COLOURS["line"], COLOURS["line"])
    return Paint(
        COLOURS["scope" if is_part(box) else "raised"],
        COLOURS["terminal" if box.kind == "input" else "outline"],
    )


def _hue_at(number: int) -> int:
    hues: list[int] = LOOK["hues"]
    return hues[number] if number < len(hues) else int(number * _GOLDEN_ANGLE) % 360


def _tinted(hue: int) -> Paint:
    shades = (LOOK["themes"]["light"]["tints"][name] for name in ("fill", "outline", "badge"))
    channels = (colorsys.hls_to_rgb(hue / 360, light / 100, saturated / 100) for saturated, light in shades)
    return Paint(*("#" + bytes(round(255 * share) for share in rgb).hex() for rgb in channels))


def _mixed(beneath: str, above: str, opacity: float) -> str:
    pairs = zip(bytes.fromhex(beneath[1:]), bytes.fromhex(above[1:]), strict=True)
    return "#" + bytes(round(low + (high - low) * opacity) for low, high in pairs).hex()


def _few_of(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES] + ["…"] * (len(names) > _MOST_NAMES))
