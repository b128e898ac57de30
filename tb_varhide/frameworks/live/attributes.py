"""Keep what the user's modules count and collect in Python, where a trace only builds a graph."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.members import PLAIN
from tb_varhide.frameworks.live.snapshot import Snapshot

_FRAMEWORKS = ("keras.", "tf_keras.", "tensorflow.", "sonnet.", "torch.", "jax")
# TensorFlow tracks a list or a dict through a wrapper, which has the real one in this attribute.
_WRAPPERS = {"ListWrapper": "_storage", "_DictWrapper": "__wrapped__"}


@contextmanager
def keeping_attributes(calls: Calls) -> Iterator[None]:
    """A trace that builds a module is its first call, and the sizes and flags that it sets must stand."""
    own = (h.value for h in calls.holders if h.role == "module" and not h.library.defines(type(h.value)))
    saved = [(module.__dict__, dict(module.__dict__)) for module in own]
    containers, wrappers = Snapshot(_FRAMEWORKS), []
    for attributes, _ in saved:
        for name, value in attributes.items():
            if attributes.get("built", True) and not (name.startswith("_") or callable(value)):
                if inner := _WRAPPERS.get(type(value).__name__):
                    wrappers.append(value)
                containers.keep(getattr(value, inner) if inner else value)
    try:
        yield
    finally:
        if not calls.tracer.made_variables:
            containers.restore()
            for wrapper in wrappers:
                wrapper._update_snapshot()  # or it refuses to be saved, as changed behind its back
        for attributes, before in saved:
            if not _was_built(attributes, before, calls.tracer.made_variables):
                attributes.update(
                    (name, value) for name, value in before.items() if isinstance(value, int | float)
                )


def _was_built(now: dict[str, Any], before: dict[str, Any], made_variables: bool) -> bool:
    if "built" in before and not made_variables:
        return bool(now["built"] != before["built"])
    is_new = (type(value) not in PLAIN and value is not before.get(name) for name, value in now.items())
    has_new_flag = any(value is True and before.get(name) is False for name, value in now.items())
    return made_variables and (has_new_flag or any(is_new))
