"""The Keras callback."""

from __future__ import annotations

import os
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.event_files import write_events
from tb_varhide.frameworks.keras.live.callback import FitRecorder


class GraphLogger(FitRecorder):
    """Logs the model's graphs once per `fit`, in Keras 2 or 3. A failure is a warning."""

    def __init__(self, logdir: str | os.PathLike[str], example_inputs: Any = None) -> None:
        super().__init__(example_inputs)
        self.logdir = logdir

    def _write(self, events: list[Event]) -> None:
        write_events(self.logdir, events)

    def _judge(self, graph_def: GraphDef) -> None:
        pass
