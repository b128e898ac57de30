"""Keep what the user's modules count and collect in Python, where a trace only builds a graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.members import PLAIN
from tb_varhide.frameworks.live.snapshot import Snapshot

_FRAMEWORKS = ("keras.", "tf_keras.", "tensorflow.", "sonnet.", "torch.", "jax")


@contextmanager
def keeping_attributes(calls: Calls) -> Iterator[None]:
    """A trace that makes variables is the model's first call, and the flags that it sets must stand."""
    snapshot, plain = Snapshot(_FRAMEWORKS), []
    for holder in calls.holders:
        if holder.role == "module" and not holder.library.defines(type(holder.value)):
            attributes = vars(holder.value)
            for name, value in attributes.items():
                if name.startswith("_") or not attributes.get("built", True):
                    continue
                if type(value) in PLAIN:
                    plain += [(attributes, name, value)] if value is not None else []
                elif not callable(value):
                    # TensorFlow tracks a dict through a stand-in for it.
                    snapshot.keep(value.__wrapped__ if type(value).__name__ == "_DictWrapper" else value)
    try:
        yield
    finally:
        if not calls.tracer.made_variables:
            snapshot.restore()
            for attributes, name, value in plain:
                attributes[name] = value
