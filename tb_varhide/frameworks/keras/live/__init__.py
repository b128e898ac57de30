"""Record Keras models and layers, and functions that call some."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import Write, layer_graph_event, op_graph_event
from tb_varhide.frameworks.keras.files import from_json
from tb_varhide.frameworks.keras.live.backends import TRACERS, backend_of, stack_of
from tb_varhide.frameworks.keras.live.layer_json import has_layer_graph, layer_json
from tb_varhide.frameworks.keras.live.objects import is_keras
from tb_varhide.frameworks.keras.live.step import runnable
from tb_varhide.frameworks.live.recorder import record_with
from tb_varhide.frameworks.live.subjects import Recorded, Subject, explained
from tb_varhide.frameworks.tensorflow import live as tensorflow_live


def record(subjects: Sequence[Subject]) -> Recorded:
    backend = backend_of(subjects)
    subjects = list(map(runnable, subjects)) if can_trace(subjects) else subjects
    if backend == "tensorflow":
        return tensorflow_live.record(subjects)
    if backend in TRACERS:
        return record_with(stack_of(backend), subjects)
    return Recorded(from_json(_layers_only(subjects, backend)))


def log(
    subjects: Sequence[Subject], write: Write, as_event: Callable[[GraphDef], Event] = op_graph_event
) -> None:
    """The op graph, and the layer graph where there is one."""
    if not can_trace(subjects):
        write([layer_graph_event(_layers_only(subjects, backend_of(subjects)))])
        return
    events = []
    try:
        events.append(as_event(record(subjects).graph.graph_def))
    finally:
        # After tracing, which builds a Sequential; and still of use where tracing fails.
        if len(subjects) == 1 and has_layer_graph(subjects[0].model):
            try:
                events.append(layer_graph_event(_serialize(subjects[0].model)))
            except VarhideError as error:
                warnings.warn(f"tb-varhide logs no layer graph: {error}", stacklevel=3)
        if events:
            write(events)


def can_trace(subjects: Sequence[Subject]) -> bool:
    return backend_of(subjects) in ("tensorflow", *TRACERS)


def _layers_only(subjects: Sequence[Subject], backend: str) -> str:
    reason = f"Keras runs on {backend}, which gives no op graph"
    if len(subjects) > 1 or not is_keras(subjects[0].model, "Model"):
        raise VarhideError(f"{reason}, and only a single model has a layer graph")
    warnings.warn(f"{reason}; tb-varhide uses the layer graph", stacklevel=3)
    return _serialize(subjects[0].model)


def _serialize(model: Any) -> str:
    with explained(f"cannot serialize {model.name}"):
        return layer_json(model)
