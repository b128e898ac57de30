"""A graph as the bytes of a text file or of an event file."""

from __future__ import annotations

import time
import warnings

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.sources.messages import Warn
from tb_varhide.sources.records import framed
from tb_varhide.sources.text.printer import print_message


def graph_text(graph_def: GraphDef, *, warn: Warn = warnings.warn) -> bytes:
    """The graph as ASCII text that parses back to it, the same under every protobuf version.

    Text cannot hold fields that this TensorBoard has no name for, nor a NaN's payload: those are warnings.
    """
    return print_message(graph_def, warn)


def event_file_bytes(graph_def: GraphDef) -> bytes:
    """An event file with this run graph. TensorBoard reads it if its name contains `tfevents`."""
    now = time.time()
    events = (
        Event(wall_time=now, file_version="brain.Event:2"),
        Event(wall_time=now, graph_def=graph_def.SerializeToString(deterministic=True)),
    )
    return b"".join(framed(event.SerializeToString()) for event in events)
