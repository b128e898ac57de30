"""Record a Keras model or layer, or a function that calls some."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import Write, layer_graph_event, op_graph_event
from tb_varhide.frameworks.keras.files import from_json
from tb_varhide.frameworks.keras.live.layer_json import has_layer_graph, layer_json
from tb_varhide.frameworks.keras.live.objects import keras_version, other_backend
from tb_varhide.frameworks.live.subjects import Recorded, Subject, explained


def record(subjects: Sequence[Subject]) -> Recorded:
    if other_backend(subjects[0].model):
        return Recorded(from_json(_layers_only(subjects[0].model)))
    from tb_varhide.frameworks.tensorflow import live

    return live.record(subjects)


def log(subjects: Sequence[Subject], write: Write) -> None:
    """The op graph, and the layer graph where there is one."""
    model, events = subjects[0].model, []
    try:
        if other_backend(model):
            events.append(layer_graph_event(_layers_only(model)))
            return
        try:
            events.append(op_graph_event(record(subjects).graph.graph_def))
        finally:
            # After tracing, which builds a Sequential; and still of use where tracing fails.
            if has_layer_graph(model):
                try:
                    events.append(layer_graph_event(_serialize(model)))
                except VarhideError as error:
                    warnings.warn(f"tb-varhide logs no layer graph: {error}", stacklevel=3)
    finally:
        if events:
            write(events)


def _layers_only(model: Any) -> str:
    reason = f"Keras runs on {other_backend(model)}, so there is no TensorFlow op graph"
    if not keras_version(model, "Model"):
        raise VarhideError(f"{reason}, and a single layer has no layer graph")
    warnings.warn(f"{reason}; tb-varhide uses the layer graph", stacklevel=3)
    return _serialize(model)


def _serialize(model: Any) -> str:
    with explained(f"cannot serialize {model.name}"):
        return layer_json(model)
