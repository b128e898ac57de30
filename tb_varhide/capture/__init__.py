"""Hand live models to their framework's recorder. A framework is imported only for a model that uses it."""

from __future__ import annotations

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tb_varhide.capture.recorders import recorder_for
from tb_varhide.capture.subjects import subjects_of
from tb_varhide.capture.watching import Watch, recorded_by, watch
from tb_varhide.errors import VarhideError
from tb_varhide.event_files import op_graph_event, write_events
from tb_varhide.frameworks.live.subjects import Recorded
from tb_varhide.model.stored import ModelGraph

if TYPE_CHECKING:
    from tb_varhide.capture.callback import GraphLogger

__all__ = ["GraphLogger", "log_model", "model_graph", "record", "watch"]


def record(model: Any, example_inputs: Any = None) -> Recorded:
    if isinstance(model, Watch):
        return recorded_by(model)
    subjects = subjects_of(model, example_inputs)
    recorded: Recorded = recorder_for(subjects).record(subjects)
    return recorded


def graph_up_to_failure(model: Any, example_inputs: Any, error: VarhideError) -> ModelGraph:
    """For a model on which `record` has raised `error`. It is raised again if it names no call."""
    try:
        subjects = [replace(subject, is_partial=True) for subject in subjects_of(model, example_inputs)]
        recorded: Recorded = recorder_for(subjects).record(subjects)
    except VarhideError:
        raise error from error.__cause__
    return recorded.graph


def model_graph(model: Any, example_inputs: Any = None) -> ModelGraph:
    """The graph of a model, a module or a function, or of a list or dict of them.

    `example_inputs` are arrays, tensors or specs, nested as the model takes them. A tuple is several
    arguments, except to a Keras model whose `call` takes one.
    """
    return record(model, example_inputs).graph


def log_model(model: Any, logdir: str | os.PathLike[str], example_inputs: Any = None) -> None:
    """Write `model_graph(model, example_inputs)` to `logdir`, and the layer graph where there is one."""
    if not isinstance(logdir, str | os.PathLike):
        raise VarhideError(f"logdir must be a path, not a {type(logdir).__name__}")
    if isinstance(model, Watch):
        write_events(logdir, [op_graph_event(model.as_graph_def())])
        return
    subjects = subjects_of(model, example_inputs)
    recorder = recorder_for(subjects)
    if hasattr(recorder, "log"):
        recorder.log(subjects, partial(write_events, logdir))
    else:
        write_events(logdir, [op_graph_event(recorder.record(subjects).graph.graph_def)])


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "GraphLogger":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from tb_varhide.capture.callback import GraphLogger

        return GraphLogger
