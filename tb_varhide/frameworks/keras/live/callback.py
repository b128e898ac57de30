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
from tb_varhide.frameworks.keras.live import can_trace, log, record
from tb_varhide.frameworks.keras.live.objects import has_forward_pass, symbolic_inputs
from tb_varhide.frameworks.keras.live.step import has_own_step, step_subject
from tb_varhide.frameworks.live.patching import replaced
from tb_varhide.frameworks.live.subjects import Subject
from tb_varhide.model.recording import BlindSpot, Recording, read_recording, state_recording

_MODEL_TAG = "model"


class FitRecorder(keras.callbacks.Callback):  # type: ignore[misc]
    """Has no `on_train_batch_end`, which would turn off asynchronous callbacks or run in their thread."""

    def __init__(self, example_inputs: Any = None) -> None:
        super().__init__()
        self._example_inputs = example_inputs
        self._batch: Any = None
        self._model_graph: GraphDef | None = None
        self._has_own_step = False
        self._model_waits = self._waiting = self._has_begun = False
        self._watch = contextlib.ExitStack()
        self._supports_tf_logs = True  # or Keras 2 converts every batch's logs for us

    def _write(self, events: list[Event]) -> None:
        raise NotImplementedError

    def set_model(self, model: Any) -> None:
        super().set_model(model)
        self._watch.close()  # left open if the last fit failed
        with _never_failing():
            self._has_own_step = has_own_step(model) and can_trace([Subject(model)])
            # Unless it declares its inputs, the first batch builds the model and shows what it takes.
            self._model_waits = symbolic_inputs(model) is None
            if self._model_waits or self._has_own_step:
                # Here, because Keras 3 takes hold of `train_step` before `on_train_begin`.
                self._watch_train_step(model)

    def on_train_begin(self, logs: Any = None) -> None:
        self._waiting = self._model_waits or self._has_own_step
        self._has_begun, self._model_graph = False, None
        if not self._model_waits:
            self._log_model(self._example_inputs)

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._has_begun:
            self._after_first_batch()
        self._has_begun = True

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._after_first_batch()

    def on_train_end(self, logs: Any = None) -> None:
        self._watch.close()

    def on_test_begin(self, logs: Any = None) -> None:
        self._watch.close()

    on_predict_begin = on_test_begin

    def _after_first_batch(self) -> None:
        if not self._waiting:
            return
        self._waiting = False
        self._watch.close()
        if self._model_waits and has_forward_pass(self.model):
            inputs = self._batch[0] if isinstance(self._batch, tuple | list) else self._batch
            self._log_model(inputs if self._example_inputs is None else self._example_inputs)
        if self._has_own_step:
            with _never_failing():
                self._log_step()

    def _log_model(self, inputs: Any) -> None:
        as_event = self._beside_step if self._has_own_step else op_graph_event
        with _never_failing():
            log([Subject(self.model, inputs)], self._write, as_event)

    def _beside_step(self, graph_def: GraphDef) -> Event:
        self._model_graph = graph_def
        return tagged_graph_event(graph_def, _MODEL_TAG)

    def _log_step(self) -> None:
        try:
            if self._batch is None:
                raise VarhideError("fit did not pass its data to train_step")
            graph_def = record([step_subject(self.model, self._batch)]).graph.graph_def
        except VarhideError as error:
            self._write([op_graph_event(_without_step(self._model_graph, error))])
            raise
        self._write([op_graph_event(graph_def)])

    def _watch_train_step(self, model: Any) -> None:
        """Callbacks are never shown the data, so note it on its way into the first step."""
        train_step = model.train_step

        def watched(*arguments: Any) -> Any:
            self._watch.close()
            self._batch = arguments[-1]
            return train_step(*arguments)

        self._watch.enter_context(replaced(model, "train_step", watched))
        # What an earlier fit compiled would not come by here.
        if (compiled := model.train_function) is not None:
            vars(model)["train_function"] = None
            self._watch.callback(lambda: vars(model).update(train_function=model.train_function or compiled))

    # Keras 2 asks these of every callback, and Keras 3's base class lacks them.

    def _implements_train_batch_hooks(self) -> bool:
        return self.model is None or self._model_waits or self._has_own_step

    def _implements_test_batch_hooks(self) -> bool:
        return False

    def _implements_predict_batch_hooks(self) -> bool:
        return False


def _without_step(graph_def: GraphDef | None, error: VarhideError) -> GraphDef:
    """The model's graph, if there is one, saying that `fit` runs more than it shows."""
    if graph_def is None:
        graph_def = GraphDef()
        graph_def.node.add(name="train_step", op="NoOp")
    recording = read_recording(graph_def) or Recording("tensorflow")
    spot = BlindSpot("", f"fit runs a step of the model's own, which is not shown ({error})")
    state_recording(graph_def, replace(recording, blind_spots=(*recording.blind_spots, spot)))
    return graph_def


@contextlib.contextmanager
def _never_failing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with contextlib.suppress(Warning):  # raised where warnings are errors
            warnings.warn(f"GraphLogger: {error}", stacklevel=3)
