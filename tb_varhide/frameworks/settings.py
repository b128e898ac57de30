"""A module's settings, as short texts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

_MOST = 40
_LONGEST_SEQUENCE = 8
# Logs get shared, and any longer text may be a path or a prompt.
_WORD = re.compile(r"[\w.,>-]{1,32}")
# They tell a module's state or its place, and not how it is set.
_NO_SETTING = re.compile(r"_.*|name|training|trainable|built|dtype|autocast|supports_\w+|\w+_(idx|id|index)")


def plain_settings(named: Mapping[str, Any]) -> tuple[str, ...]:
    """Each as `key=value`: the numbers, words, short tuples of these, and functions by their names."""
    return tuple(_settings(named))[:_MOST]


def _settings(named: Mapping[str, Any]) -> Iterator[str]:
    for key, value in named.items():
        if not _NO_SETTING.fullmatch(key) and (text := _text(value, key)):
            yield f"{key}={text}"


def _text(value: Any, key: str) -> str:
    if isinstance(value, int | float):
        return str(value)
    if isinstance(value, str):
        return value if _WORD.fullmatch(value) else ""
    if isinstance(value, list | tuple) and 0 < len(value) <= _LONGEST_SEQUENCE:
        items = [_text(item, "") for item in value]
        return f"({', '.join(items)})" if all(items) else ""
    if isinstance(value, Mapping):  # an object in Keras's config, such as a regularizer
        return _text(value.get("class_name"), "")
    return _text(getattr(value, "__name__", None), "") if "act" in key else ""
