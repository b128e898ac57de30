"""Python's cycle collector rescans every list and tuple that a large graph needs, and frees none of them."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def paused_collector() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def age_everything() -> None:
    """Spares what was built the scans of young objects. Only a full collection will free cycles among it."""
    gc.freeze()
    gc.unfreeze()
