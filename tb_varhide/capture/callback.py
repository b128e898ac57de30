"""The Keras callback."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.alarms import warn_of_findings
from tb_varhide.errors import FindingsWarning, VarhideError
from tb_varhide.event_files import write_events
from tb_varhide.frameworks.keras.live.callback import FitRecorder, never_failing
from tb_varhide.model.facts import attached_facts
from tb_varhide.model.stored import ModelGraph


class GraphLogger(FitRecorder):
    """Logs the model and its step once per `fit`, in Keras 2 or 3, and warns of findings.

    `allow` names the findings that are meant, as for `inspect`. With `strict`, any other ends the `fit`
    with a `VarhideError`. A failure to log is only a warning.
    """

    def __init__(
        self,
        logdir: str | os.PathLike[str],
        example_inputs: Any = None,
        *,
        allow: Iterable[str] = (),
        strict: bool = False,
    ) -> None:
        super().__init__(example_inputs)
        self.logdir = logdir
        self._allow = (allow,) if isinstance(allow, str) else tuple(allow)
        self._is_strict = strict

    def _write(self, events: list[Event]) -> None:
        write_events(self.logdir, events)

    def _judge(self, graph_def: GraphDef) -> None:
        # A warning is raised only where the user has made it an error.
        with never_failing(but=(FindingsWarning, VarhideError) if self._is_strict else (FindingsWarning,)):
            graph = ModelGraph(graph_def, variables=attached_facts(graph_def))
            warn_of_findings(graph, "GraphLogger", self._allow, self._is_strict)
