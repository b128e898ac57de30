"""A Keras model's JSON, with the sharing that `to_json()` leaves out."""

from __future__ import annotations

import json
import warnings
from typing import Any

from tb_varhide.frameworks.keras.files.document import SHARED_ID, JsonObject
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
            if len(entries) > 1:
                entry[SHARED_ID] = number
    return json.dumps(document)


def _collect_mentions(model: Any, entry: JsonObject, mentions: dict[int, list[JsonObject]]) -> None:
    if not has_layer_graph(model):
        return
    layers = {layer.name: layer for layer in model.layers}
    for child in entry["config"].get("layers", ()):
        if (layer := layers.get(child.get("name", child["config"].get("name")))) is not None:
            mentions.setdefault(id(layer), []).append(child)
            _collect_mentions(layer, child, mentions)
