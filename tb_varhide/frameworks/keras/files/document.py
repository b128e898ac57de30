"""Keras's JSON as plain values of bounded depth."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from tb_varhide import limits
from tb_varhide.errors import VarhideError

JsonObject = dict[str, Any]

SHARED_ID = "shared_object_id"


def malformed(cause: str) -> VarhideError:
    return VarhideError(f"not a valid Keras model: {cause}")


def quoted(name: str) -> str:
    """A name from the file, fit for a one-line message."""
    return repr(name[:80])


def decode(text: str | bytes) -> JsonObject:
    """Parse a JSON object. The readers may recurse over the result."""
    check_size(len(text))
    too_deep = VarhideError(f"the Keras model's JSON is nested more than {limits.MAX_NESTING} levels deep")
    try:
        document = json.loads(text, object_hook=_unwrap_sequence)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise malformed(f"bad JSON ({error})") from None
    if not isinstance(document, dict):
        raise malformed("the JSON is not an object")
    level: list[Any] = [document]
    for _ in range(limits.MAX_NESTING):
        level = [child for value in level for child in _children(value) if isinstance(child, dict | list)]
    if level:
        raise too_deep
    return document


def check_size(size: int) -> None:
    # Parsed JSON takes many times the room of its text, so the limit for protos would be too generous.
    if size > limits.MAX_UPLOAD_BYTES:
        raise VarhideError(f"the Keras model's JSON is larger than {limits.MAX_UPLOAD_BYTES:,} bytes")


def serialized_objects(value: Any) -> Iterator[JsonObject]:
    """Every layer, model, initializer and the like, each after those that it holds."""
    for child in _children(value):
        if isinstance(child, dict | list):
            yield from serialized_objects(child)
    if is_serialized_object(value):
        yield value


def is_serialized_object(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("class_name"), str)
        and isinstance(value.get("config"), dict)
    )


def shared_id(entry: JsonObject) -> int | str | None:
    value = entry.get(SHARED_ID)
    return value if isinstance(value, int | str) else None


def _children(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value


def _unwrap_sequence(value: JsonObject) -> Any:
    if value.get("class_name") not in ("__tuple__", "TensorShape"):
        return value
    config = value.get("config")
    return config.get("value") if isinstance(config, dict) else value.get("items", config)
