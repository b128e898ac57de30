"""The Keras callback."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Iterator
from typing import Any

import keras

from tb_varhide.frameworks.keras.live import log
from tb_varhide.frameworks.keras.live.objects import has_forward_pass, other_backend, symbolic_inputs
from tb_varhide.frameworks.live.subjects import Subject


class FitRecorder(keras.callbacks.Callback):  # type: ignore[misc]
    """Logs the model's graphs once per `fit`, in Keras 2 or 3. A failure is a warning."""

    def __init__(self, example_inputs: Any = None) -> None:
        super().__init__()
        self._example_inputs = example_inputs
        self._batch: Any = None
        self._waiting = False
        self._watch = contextlib.ExitStack()
        self._supports_tf_logs = True  # or Keras 2 converts every batch's logs for us

    def _write(self, events: list[Any]) -> None:
        raise NotImplementedError

    def set_model(self, model: Any) -> None:
        super().set_model(model)
        self._watch.close()  # left open if the last fit failed
        with _never_failing():
            # Here, because Keras 3 takes hold of `train_step` before `on_train_begin`.
            if not (self._can_log_at_once() or other_backend(model)):
                self._watch_train_step(model)

    def on_train_begin(self, logs: Any = None) -> None:
        with _never_failing():
            self._waiting = not self._can_log_at_once()
            if not self._waiting:
                self._watch.close()
                log([Subject(self.model, self._example_inputs)], self._write)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if not self._waiting:
            return
        self._waiting = False
        self._watch.close()
        with _never_failing():
            if self._batch is not None and not has_forward_pass(self.model):
                log([Subject(self.model.train_step, (self._batch,))], self._write)
            else:
                log([Subject(self.model, self._inputs())], self._write)

    def on_train_end(self, logs: Any = None) -> None:
        self._watch.close()

    on_test_begin = on_predict_begin = on_train_end

    def _can_log_at_once(self) -> bool:
        """Otherwise the first batch builds the model, and shows what it takes."""
        return symbolic_inputs(self.model) is not None

    def _inputs(self) -> Any:
        if self._example_inputs is not None:
            return self._example_inputs
        return self._batch[0] if isinstance(self._batch, tuple | list) else self._batch

    def _watch_train_step(self, model: Any) -> None:
        """Callbacks are never shown the data, so note its types on their way into the first step."""
        from tb_varhide.frameworks.tensorflow.live.inputs import as_specs  # imports TensorFlow
        from tb_varhide.frameworks.tensorflow.live.scopes import replaced

        train_step = model.train_step

        def watched(data: Any) -> Any:
            self._watch.close()
            with _never_failing():
                self._batch = as_specs(data)
            return train_step(data)

        self._watch.enter_context(replaced(model, "train_step", watched))

    # Keras 2 asks these of every callback, and Keras 3's base class lacks them.

    def _implements_train_batch_hooks(self) -> bool:
        return self.model is None or not self._can_log_at_once()

    def _implements_test_batch_hooks(self) -> bool:
        return False

    def _implements_predict_batch_hooks(self) -> bool:
        return False


@contextlib.contextmanager
def _never_failing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with contextlib.suppress(Warning):  # raised where warnings are errors
            warnings.warn(f"GraphLogger: {error}", stacklevel=3)
