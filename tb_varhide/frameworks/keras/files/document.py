"""Keras's JSON as plain values of bounded depth."""

from __future__ import annotations

import json
from collections import ChainMap
from collections.abc import Iterator
from typing import Any

from tb_varhide import limits
from tb_varhide.errors import VarhideError

JsonObject = dict[str, Any]

SHARED_ID = "shared_object_id"
# Beside it, where more is known than Keras writes: a text that only the mentions of one layer have in common.
IDENTITY = "_varhide_identity"

WRAPPER_KEYS = ("layer", "backward_layer", "cell", "cells")


def malformed(cause: str) -> VarhideError:
    return VarhideError(f"not a valid Keras model: {cause}")


def quoted(name: str) -> str:
    """A name from the file, fit for a one-line message."""
    return repr(name[:80])


def decode(text: str | bytes) -> JsonObject:
    """Parse a JSON object. The readers may recurse over the result."""
    check_size(len(text))
    try:
        document = json.loads(text, object_hook=_unwrap_sequence)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise malformed(f"bad JSON ({error})") from None
    if not isinstance(document, dict):
        raise malformed("the JSON is not an object")
    _check_depth(document)
    return document


def _check_depth(document: JsonObject) -> None:
    """Layers may nest as deep as the limit, and so may the values within each."""
    layers: list[Any] = [document]
    for _ in range(limits.MAX_NESTING + 1):
        level, layers = layers, [inner for entry in layers for inner in _held_layers(entry)]
        apart = set(map(id, layers))
        for _ in range(limits.MAX_NESTING):
            nested = (
                child for value in level for child in _children(value) if isinstance(child, dict | list)
            )
            level = [child for child in nested if id(child) not in apart]
        if level:
            raise _too_deep()
    if layers:
        raise _too_deep()


def _held_layers(entry: JsonObject) -> Iterator[JsonObject]:
    config = entry.get("config")
    for held in map(config.get, ("layers", *WRAPPER_KEYS)) if isinstance(config, dict) else [config]:
        yield from (
            inner for inner in (held if isinstance(held, list) else [held]) if isinstance(inner, dict)
        )


def _too_deep() -> VarhideError:
    return VarhideError(f"the Keras model is nested more than {limits.MAX_NESTING} levels deep")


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


def has_lost_calls(model: JsonObject, enclosing: ChainMap[int | str, Any] | None = None) -> bool:
    """Keras 2 may reuse one dict for a layer, so its calls in a nested model replace those outside."""
    listed = model["config"].get("layers") if isinstance(model.get("config"), dict) else None
    seen: ChainMap[int | str, Any] = ChainMap() if enclosing is None else enclosing.new_child()
    for entry in filter(is_serialized_object, listed if isinstance(listed, list) else ()):
        key, calls = shared_id(entry), entry.get("inbound_nodes")
        if key is not None and calls:
            if seen.parents.get(key) == calls:
                return True
            seen[key] = calls
        if has_lost_calls(entry, seen):
            return True
    return False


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
