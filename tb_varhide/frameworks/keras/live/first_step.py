"""Watch the first step of a `fit` go by, since callbacks are shown neither its data nor its graph."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from tb_varhide.frameworks.keras.live.objects import keras_3


class FirstStep:
    """Stands in for `model.train_function` for one call.

    The function itself must stay: one that is made anew would go by today's flags, and train other weights.
    """

    def __init__(self, model: Any) -> None:
        self.batch: Any = None  # arrays, tensors or specs
        self.graph: Any = None  # what TensorFlow ran, unless it ran eagerly
        self._model, self._function = model, model.train_function
        vars(model)["train_function"] = self

    def __call__(self, *arguments: Any) -> Any:
        self.step_aside()
        *state, batches = arguments
        if hasattr(batches, "element_spec"):
            return self._on_tensorflow(batches)
        if isinstance(batches, Iterator):
            return self._function(*state, map(self._passing, batches))
        self.batch = batches[0]
        return self._function(*arguments)

    def step_aside(self) -> None:
        if self._model.train_function is self:
            vars(self._model)["train_function"] = self._function

    def _on_tensorflow(self, iterator: Any) -> Any:
        from tb_varhide.frameworks.tensorflow.live.compiled import element_of, graphs_run

        with graphs_run() as graphs:
            logs = self._function(iterator)
        self.batch = element_of(iterator)
        if graphs and not self._model.run_eagerly:
            self.graph = graphs[-1]  # any others gave new variables their values
        return logs

    def _passing(self, batch: Any) -> Any:
        """On JAX, from Keras 3.16, the batches of one execution come stacked, or else in a special list."""
        adapters = sys.modules.get("keras.src.trainers.data_adapters.data_adapter_utils")
        unstacked = getattr(adapters, "PartialBatchList", None)
        if unstacked is None or self._model.steps_per_execution == 1:
            self.batch = batch
        elif isinstance(batch, unstacked):
            self.batch = batch[0]
        else:
            self.batch = keras_3().tree.map_structure(lambda part: None if part is None else part[0], batch)
        return batch
