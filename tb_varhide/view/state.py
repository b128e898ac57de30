"""What the user has chosen to see. frontend/src/protocol.ts describes each field."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from tb_varhide.errors import VarhideError
from tb_varhide.passes.options import Folding, Switches
from tb_varhide.view.model import Measure, camel_case


@dataclass(frozen=True, kw_only=True)
class ViewState(Switches):
    """A field's name and type are all that reading it from a request takes."""

    hide_variables: bool = True
    fold: bool | Folding = True  # False, unlike "never", also undoes the folds that were asked for
    hide_training: bool = True
    hidden_ops: tuple[str, ...] = ()
    hidden_boxes: tuple[str, ...] = ()
    opened: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    pages: Mapping[str, int] = field(default_factory=dict)
    focus: str | None = None
    selected: str | None = None
    trace: Literal["upstream", "downstream"] | None = None
    highlight: str | None = None
    measure: Measure | None = None  # the number that each box is to carry
    depth: int | None = None  # open this many levels, in place of the first picture


_HINTS = get_type_hints(ViewState)


def parse_state(text: str) -> ViewState:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise VarhideError("the state is not a JSON object")
    values: dict[str, Any] = {}
    for name, hint in _HINTS.items():
        key = camel_case(name)
        if key in given:
            if not _fits(given[key], hint):
                raise VarhideError(f"the state's {key} cannot be {json.dumps(given[key])[:60]}")
            values[name] = _frozen(given[key])
    if values.get("hide_control") == "variables":  # the tab's "Hide with variables"
        values["hide_control"] = None
    return ViewState(**values)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _fits(value: Any, hint: Any) -> bool:
    """Whether a JSON value has the type."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is Mapping:
        return isinstance(value, dict) and all(_fits(item, parts[1]) for item in value.values())
    if origin is tuple and isinstance(value, list):
        parts = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(value) == len(parts) and all(map(_fits, value, parts))
    return type(value) is hint
