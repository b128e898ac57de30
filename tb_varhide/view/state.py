"""What the user has chosen to see. frontend/src/protocol.ts describes each field."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from tb_varhide.errors import VarhideError
from tb_varhide.passes.options import ControlHiding
from tb_varhide.view.model import camel_case


@dataclass(frozen=True)
class ViewState:
    hide_variables: bool = True
    hide_control: ControlHiding = "variables"
    fold: bool = True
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
    depth: int | None = None  # open this many levels, in place of the first picture
    fold_scopes: tuple[tuple[str, str], ...] = ()  # (a call, its module), beside those that the file asks for


def parse_state(text: str) -> ViewState:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise VarhideError("the state is not a JSON object")
    values: dict[str, Any] = {}
    for own in fields(ViewState):
        key = camel_case(own.name)
        if key in given:
            if not _CHECKS[str(own.type)](given[key]):
                raise VarhideError(f"the state's {key} cannot be {json.dumps(given[key])[:60]}")
            values[own.name] = _frozen(given[key])
    return ViewState(**values)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


_CHECKS: dict[str, Callable[[Any], bool]] = {
    "bool": lambda value: isinstance(value, bool),
    "int | None": lambda value: isinstance(value, int | None),
    "str | None": lambda value: isinstance(value, str | None),
    "ControlHiding": lambda value: value in get_args(ControlHiding),
    "Literal['upstream', 'downstream'] | None": lambda value: value in ("upstream", "downstream", None),
    "tuple[str, ...]": lambda value: isinstance(value, list) and all(isinstance(key, str) for key in value),
    "tuple[tuple[str, str], ...]": lambda value: (
        isinstance(value, list) and all(_CHECKS["tuple[str, ...]"](pair) and len(pair) == 2 for pair in value)
    ),
    "Mapping[str, int]": lambda value: (
        isinstance(value, dict) and all(type(n) is int for n in value.values())
    ),
}
