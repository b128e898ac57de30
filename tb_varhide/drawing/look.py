"""The look that the tab has in its light theme. Both read it from view/look.json."""

from __future__ import annotations

import json
from importlib import resources
from typing import Literal

from tb_varhide.view.model import Box

Direction = Literal["down", "right"]

LOOK = json.loads(resources.files("tb_varhide.view").joinpath("look.json").read_bytes())
COLOURS: dict[str, str] = LOOK["themes"]["light"]["colours"]
SPACING: dict[str, float] = LOOK["spacing"]
FONT = "Arial"


def is_part(box: Box) -> bool:
    """A module or a layer, and not an op or a gathering of ops."""
    return box.kind in LOOK["partKinds"]


def is_deck(box: Box) -> bool:
    """It stands for several things, and has sheets behind it. A module that is called often is one thing."""
    return box.repeats is not None or (box.kind == "stack" and not box.open)
