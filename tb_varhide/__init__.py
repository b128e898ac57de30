"""See a TensorFlow, Keras or PyTorch model's structure, and whether its weights really are shared.

Only the names in `__all__` are public. Each is imported on first use, so that the command and the
plugin start quickly and TensorFlow is loaded only for a live model.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from tb_varhide.errors import VarhideError

if TYPE_CHECKING:
    from tb_varhide.api import (
        assert_overlap,
        assert_separate,
        assert_shared,
        assert_trains,
        diff,
        inspect,
        restore,
        rewrite,
    )
    from tb_varhide.capture import GraphLogger, log_model, watch
    from tb_varhide.viewing import draw, show

__all__ = [
    "GraphLogger",
    "VarhideError",
    "assert_overlap",
    "assert_separate",
    "assert_shared",
    "assert_trains",
    "diff",
    "draw",
    "inspect",
    "log_model",
    "restore",
    "rewrite",
    "show",
    "watch",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        homes = {
            "GraphLogger": "capture",
            "log_model": "capture",
            "watch": "capture",
            "draw": "viewing",
            "show": "viewing",
        }
        return getattr(import_module(f"{__name__}.{homes.get(name, 'api')}"), name)
