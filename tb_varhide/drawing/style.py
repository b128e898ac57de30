"""The choices that change how a view is drawn, and not what is in it."""

from __future__ import annotations

from typing import Literal

Direction = Literal["down", "right"]
ColourBy = Literal["module", "optimizer", "trainable", "device", "op"]
