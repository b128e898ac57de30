"""The layers and models that a claim names, as the exact names of stated modules."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tb_varhide.capture.recorders import is_module
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.members import members


def require_names_or_modules(parts: Sequence[Any]) -> None:
    for part in parts:
        if not (isinstance(part, str) or is_module(part)):
            raise VarhideError(f"a claim takes names, layers and models, not a {type(part).__name__}")


def holds(model: Any, part: Any) -> bool:
    """Whether `part` is `model`, or lies within it."""
    holders, seen = [model], {id(model)}
    for holder in holders:
        for member in members(holder):
            if id(member.value) not in seen and is_module(member.value):
                seen.add(id(member.value))
                holders.append(member.value)
    return id(part) in seen


def exact_names(parts: Sequence[Any], objects: Mapping[str, Any]) -> list[str]:
    paths = {id(value): path for path, value in objects.items()}
    for part in parts:
        if not isinstance(part, str) and id(part) not in paths:
            label = getattr(part, "name", None) or type(part).__name__
            raise VarhideError(f"cannot tell: {label!r} is no part of a live model that was inspected")
    return [part if isinstance(part, str) else f"M:{paths[id(part)]}" for part in parts]
