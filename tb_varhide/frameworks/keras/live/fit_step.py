"""Record the step that a running `fit` really takes."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.live import record
from tb_varhide.frameworks.keras.live.first_step import FirstStep
from tb_varhide.frameworks.keras.live.flags import (
    Flags,
    flagged,
    flags_set_aside,
    flags_that_write,
    weights_of,
)
from tb_varhide.frameworks.keras.live.step import step_subject
from tb_varhide.model.recording import read_recording, state_recording
from tb_varhide.wording import listed


def is_one_of_several_processes(model: Any) -> bool:
    """One more step would wait for the other processes, or put their collective ops out of step."""
    if strategy := getattr(model, "distribute_strategy", None):
        return bool(strategy.extended._in_multi_worker_mode())
    torch = sys.modules.get("torch.distributed")
    return (
        torch is not None and torch.is_available() and torch.is_initialized() and torch.get_world_size() > 1
    )


def record_step(model: Any, first: FirstStep) -> GraphDef:
    """Its ops are those that ran, and its flags those that the user set."""
    step = _Step(model, first.batch)
    graph_def = step.record([]) if first.graph is None else step.record_as_in(first.graph)
    if (names := step.overruled_layers()) and (recording := read_recording(graph_def)):
        note = f"fit goes by earlier trainable flags of {listed(names)}: compile again after changing a flag."
        state_recording(graph_def, replace(recording, notes=(*recording.notes, note)))
    return graph_def


class _Step:
    def __init__(self, model: Any, batch: Any) -> None:
        self._model, self._batch = model, batch
        self._layers = list(model._flatten_layers())
        self._as_set = flags_set_aside(model)
        self._as_compiled: Flags = [(layer, layer.trainable) for layer, _ in self._as_set]
        self._as_run: Flags = []
        self._graph: Any = None  # of the latest trace, on TensorFlow

    def record(self, flags: Flags) -> GraphDef:
        self._as_run = [*self._as_compiled, *flags]
        with flagged(self._as_set):
            return record([step_subject(self._model, self._batch, self._running)]).graph.graph_def

    def record_as_in(self, graph: Any) -> GraphDef:
        """Trace until the step writes the same weights as the graph that TensorFlow ran."""
        from tb_varhide.frameworks.tensorflow.live.compiled import written_by

        weights = weights_of(self._model)
        written = written_by(graph, weights)
        changed: set[int] = set()

        def traced() -> GraphDef:
            return self.record(flags_that_write(self._layers, changed, written))

        try:
            graph_def = traced()
        except VarhideError:  # an optimizer refuses weights that were frozen when it was built
            changed |= {id(weight) for weight in weights if weight.trainable} - written
            if not changed:
                raise
            graph_def = traced()
        if differing := written ^ written_by(self._graph, weights):
            changed |= differing
            graph_def = traced()
            if written != written_by(self._graph, weights):
                raise VarhideError("train_step now updates other weights than when Keras compiled it")
        return graph_def

    def overruled_layers(self) -> list[str]:
        """The outermost ones whose flags, as the user set them, are not those of the latest trace."""
        with flagged(self._as_set):
            as_set = [layer.trainable for layer in self._layers]
        with flagged(self._as_run):
            layers = [
                layer for layer, flag in zip(self._layers, as_set, strict=True) if layer.trainable != flag
            ]
        inner = {id(part) for layer in layers for part in layer._flatten_layers(include_self=False)}
        return [layer.name for layer in layers if id(layer) not in inner]

    @contextmanager
    def _running(self) -> Iterator[None]:
        if tensorflow := sys.modules.get("tensorflow"):
            self._graph = None if tensorflow.executing_eagerly() else tensorflow.compat.v1.get_default_graph()
        with flagged(self._as_run):
            yield
