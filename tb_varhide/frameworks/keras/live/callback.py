"""Record what `fit` runs."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import keras
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import op_graph_event, tagged_graph_event
from tb_varhide.frameworks.keras.live import can_trace, log
from tb_varhide.frameworks.keras.live.first_step import FirstStep
from tb_varhide.frameworks.keras.live.fit_step import is_one_of_several_processes, record_step
from tb_varhide.frameworks.keras.live.objects import has_forward_pass, symbolic_inputs
from tb_varhide.frameworks.keras.live.step import has_own_step
from tb_varhide.frameworks.live.subjects import Subject, explained
from tb_varhide.model.recording import BlindSpot, Recording, read_recording, state_recording

_MODEL_TAG = "model"


class FitRecorder(keras.callbacks.Callback):  # type: ignore[misc]
    """Has no `on_train_batch_end`, which would turn off asynchronous callbacks or run in their thread."""

    def __init__(self, example_inputs: Any = None) -> None:
        super().__init__()
        self._example_inputs = example_inputs
        self._first: FirstStep | None = None
        self._model_graph: GraphDef | None = None
        self._model_waits = self._waiting = False
        self._supports_tf_logs = True  # or Keras 2 converts every batch's logs for us

    def _write(self, events: list[Event]) -> None:
        raise NotImplementedError

    def _judge(self, graph_def: GraphDef) -> None:
        """Is given the graph that the run opens on, once per `fit`."""
        raise NotImplementedError

    def on_train_begin(self, logs: Any = None) -> None:
        self._waiting, self._first, self._model_graph = True, None, None
        # Unless it declares its inputs, the first batch builds the model and shows what it takes.
        self._model_waits = symbolic_inputs(self.model) is None
        if not self._model_waits:
            self._log_model(self._example_inputs)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._waiting and self._first is None:
            self._first = FirstStep(self.model)
        else:
            self._after_first_batch()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._after_first_batch()

    on_train_end = on_epoch_end

    def _after_first_batch(self) -> None:
        if not self._waiting:
            return
        first, self._first, self._waiting = self._first, None, False
        if first is not None:
            first.step_aside()
        if self._model_waits and has_forward_pass(self.model):
            batch = first and first.batch
            inputs = batch[0] if isinstance(batch, tuple | list) else batch
            self._log_model(inputs if self._example_inputs is None else self._example_inputs)
        if can_trace([Subject(self.model)]):
            self._log_step(first)

    def _log_model(self, inputs: Any) -> None:
        with never_failing():
            log([Subject(self.model, inputs)], self._write, self._beside_step)

    def _beside_step(self, graph_def: GraphDef) -> Event:
        self._model_graph = graph_def
        return tagged_graph_event(graph_def, _MODEL_TAG)

    def _log_step(self, first: FirstStep | None) -> None:
        graph_def, self._model_graph = self._model_graph, None
        try:
            with explained("cannot trace train_step"):
                if is_one_of_several_processes(self.model):
                    raise VarhideError("the step is not traced where several processes take it together")
                if first is None or first.batch is None:
                    raise VarhideError("fit took no step")
                graph_def = record_step(self.model, first)
        except VarhideError as error:
            _warn(error)
            graph_def = _without_step(graph_def, error, has_own_step(self.model))
        if graph_def is not None:
            with never_failing():
                self._write([op_graph_event(graph_def)])
            self._judge(graph_def)

    # Keras 2 asks these of every callback, and Keras 3's base class lacks them.

    def _implements_train_batch_hooks(self) -> bool:
        """Under a parameter server, `fit` refuses a callback that has them."""
        return getattr(self.model, "_cluster_coordinator", None) is None

    def _implements_test_batch_hooks(self) -> bool:
        return False

    def _implements_predict_batch_hooks(self) -> bool:
        return False


def _without_step(graph_def: GraphDef | None, error: VarhideError, is_own: bool) -> GraphDef | None:
    """The model's graph, saying that `fit` runs more. Only the user's own step may share weights anew."""
    if graph_def is None:
        if not is_own:
            return None
        graph_def = GraphDef()
        graph_def.node.add(name="train_step", op="NoOp")
    recording = read_recording(graph_def) or Recording("tensorflow")
    if is_own:
        spot = BlindSpot("", f"fit runs a step of the model's own, which is not shown ({error})")
        recording = replace(recording, blind_spots=(*recording.blind_spots, spot))
    else:
        recording = replace(recording, notes=(*recording.notes, f"The step of fit is not shown ({error})."))
    state_recording(graph_def, recording)
    return graph_def


@contextlib.contextmanager
def never_failing(but: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    try:
        yield
    except but:
        raise
    except Exception as error:
        _warn(error)


def _warn(error: Exception) -> None:
    with contextlib.suppress(Warning):  # raised where warnings are errors
        warnings.warn(f"GraphLogger: {error}", stacklevel=3)
