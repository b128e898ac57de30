"""Write a new event file. TensorBoard's own writer would import TensorFlow wherever that is installed."""

from __future__ import annotations

import os
import socket
import time

from tensorboard.compat import tf
from tensorboard.compat.proto.event_pb2 import Event

from tb_varhide.event_files import framed
from tb_varhide.frameworks.live.subjects import explained


def write_events(logdir: str | os.PathLike[str], events: list[Event]) -> None:
    folder, now = os.fspath(logdir), time.time_ns()
    name = f"events.out.tfevents.{now // 10**9}.{socket.gethostname()}.{os.getpid()}.{now}"
    records = []
    for event in Event(file_version="brain.Event:2"), *events:
        event.wall_time = time.time()
        records.append(framed(event.SerializeToString()))
    is_remote = "://" in folder
    with explained(f"cannot write to {folder}"):
        if is_remote:
            tf.io.gfile.makedirs(folder)
        else:
            os.makedirs(folder, exist_ok=True)
        with (tf.io.gfile.GFile if is_remote else open)(os.path.join(folder, name), "wb") as file:
            file.write(b"".join(records))
