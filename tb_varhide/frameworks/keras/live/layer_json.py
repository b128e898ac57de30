"""A Keras model's JSON, with the sharing that `to_json()` leaves out."""

from __future__ import annotations

import json
import warnings
from typing import Any

from tb_varhide.frameworks.keras.files.document import (
    IDENTITY,
    SHARED_ID,
    WRAPPER_KEYS,
    JsonObject,
    is_serialized_object,
)
from tb_varhide.frameworks.keras.live.objects import is_keras


def has_layer_graph(model: object) -> bool:
    return is_keras(model, "Functional") or is_keras(model, "Sequential")


def layer_json(model: Any) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they are about loading the result, which nobody will
        document = json.loads(model.to_json())
    mentions: dict[int, list[JsonObject]] = {}
    _collect_mentions(model, document, mentions)
    for number, entries in enumerate(mentions.values()):
        for entry in entries:
            entry.pop(SHARED_ID, None)
            entry[IDENTITY] = str(number)
            if len(entries) > 1:
                entry[SHARED_ID] = number
    return json.dumps(document)


def _collect_mentions(model: Any, entry: JsonObject, mentions: dict[int, list[JsonObject]]) -> None:
    for layer, child in _held(model, entry.get("config")):
        mentions.setdefault(id(layer), []).append(child)
        _collect_mentions(layer, child, mentions)


def _held(holder: Any, config: Any) -> list[tuple[Any, JsonObject]]:
    """The layers of a model or wrapper, each with its entry."""
    if has_layer_graph(holder):
        layers = {layer.name: layer for layer in holder.layers}
        named = (
            (child.get("name", child["config"].get("name")), child) for child in config.get("layers", ())
        )
        return [(layers[name], child) for name, child in named if name in layers]
    pairs: list[tuple[Any, Any]] = []
    for key in WRAPPER_KEYS if isinstance(config, dict) else ():
        held, listed = getattr(holder, key, None), config.get(key)
        if held is not None:
            pairs += zip(held, listed, strict=False) if isinstance(listed, list) else [(held, listed)]
    return [(layer, child) for layer, child in pairs if is_serialized_object(child)]
