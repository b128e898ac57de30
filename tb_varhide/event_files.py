"""Graphs as the event files that TensorBoard reads. Every such file that we write is made here.

TensorBoard's own writer is slow at its checksums, cannot write to memory, and
imports TensorFlow.
"""

from __future__ import annotations

import os
import posixpath
import struct
import time
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path

import google_crc32c
from tensorboard.compat import tf
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.types_pb2 import DT_STRING

from tb_varhide.errors import VarhideError
from tb_varhide.model.binary_form import graph_bytes, serialized
from tb_varhide.whole_files import replace_file

Write = Callable[[list[Event]], None]


def op_graph_event(graph_def: GraphDef) -> Event:
    return Event(graph_def=graph_bytes(graph_def))


def tagged_graph_event(graph_def: GraphDef, tag: str) -> Event:
    """For a second op graph: of those without a tag, TensorBoard keeps only a run's newest."""
    metadata = RunMetadata()
    metadata.function_graphs.add().pre_optimization_graph.CopyFrom(graph_def)
    return _summary_event(tag, "graph_run_metadata_graph", serialized(metadata))


def layer_graph_event(model_json: str) -> Event:
    return _summary_event("keras", "graph_keras_model", model_json.encode())


def _summary_event(tag: str, plugin: str, data: bytes) -> Event:
    event = Event()
    value = event.summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = plugin
    value.metadata.plugin_data.content = b"1"  # the version of the format
    value.tensor.dtype = DT_STRING
    value.tensor.string_val.append(data)
    return event


def event_file(events: Iterable[Event], wall_time: float | None = None) -> bytes:
    """The events, each stamped with `wall_time` or else with the present."""
    records = []
    for event in (Event(file_version="brain.Event:2"), *events):
        event.wall_time = time.time() if wall_time is None else wall_time
        records.append(framed(serialized(event)))
    return b"".join(records)


def write_events(logdir: str | os.PathLike[str], events: Iterable[Event]) -> None:
    """Add a file to a run, on any file system that TensorBoard can write to."""
    folder, data = os.fspath(logdir), event_file(events)
    # TensorBoard reads a run's files in the order of their names.
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    name = f"events.out.tfevents.{seconds:010d}.{nanoseconds:09d}.{uuid.uuid4().hex[:8]}"
    folder = folder.removeprefix("file://")
    try:
        # TensorBoard's gfile imports TensorFlow wherever that is installed, so it serves only URLs.
        if is_url(folder):
            tf.io.gfile.makedirs(folder)
            with tf.io.gfile.GFile(posixpath.join(folder, name), "wb") as file:
                file.write(data)
        else:
            os.makedirs(folder, exist_ok=True)
            replace_file(Path(folder, name), data)
    except Exception as error:  # each file system has errors of its own
        raise VarhideError(f"cannot write to {folder}: {' '.join(str(error).split())}") from error


def is_url(path: str) -> bool:
    return "://" in path


def framed(data: bytes) -> bytes:
    """A record: the length, its checksum, the data, and the data's checksum."""
    length = struct.pack("<Q", len(data))
    return b"".join((length, checksum(length), data, checksum(data)))


def checksum(data: bytes) -> bytes:
    crc: int = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)
