"""Graphs as the events that TensorBoard's own writers would produce."""

from __future__ import annotations

from collections.abc import Callable

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.types_pb2 import DT_STRING

Write = Callable[[list[Event]], None]


def op_graph_event(graph_def: GraphDef) -> Event:
    return Event(graph_def=graph_def.SerializeToString(deterministic=True))


def layer_graph_event(model_json: str) -> Event:
    event = Event()
    value = event.summary.value.add(tag="keras")
    value.metadata.plugin_data.plugin_name = "graph_keras_model"
    value.metadata.plugin_data.content = b"1"  # the version of the format
    value.tensor.dtype = DT_STRING
    value.tensor.string_val.append(model_json.encode())
    return event
