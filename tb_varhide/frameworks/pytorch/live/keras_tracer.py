"""Trace Keras code on the PyTorch back end, by running it on example values and undoing what it changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import torch
from keras.src.backend.torch import Variable

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.holders import valid_name
from tb_varhide.frameworks.live.patching import replaced_on_class
from tb_varhide.frameworks.live.tracer import Input, Trace, Tracer
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.keras_control import ControlFlow
from tb_varhide.frameworks.pytorch.live.tape import Node, Tape, Value
from tb_varhide.frameworks.pytorch.live.tensors import shape_of

_BATCH_SIZE, _OTHER_SIZE = 2, 32  # for the sizes that a model leaves free


class TorchTracer(Tracer):
    framework = ops.FRAMEWORK
    variable_op = ops.PARAMETER

    def __init__(self) -> None:
        super().__init__()
        self._start()

    def _start(self) -> None:
        self._makes_variables = False
        self._tape, self._guard = Tape(), Guard()
        self._dataflow = Dataflow(self._tape, self._guard, self._first_use)
        self._variables: dict[int, Any] = {}  # by the id of the tensor that holds the value
        self._used: list[tuple[Any, Node]] = []

    def trace(
        self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input], variables: Sequence[Any]
    ) -> Trace:
        for _ in range(2):  # the ops that make variables are no part of the model
            self._start()
            trace = self._run(run, inputs, variables)
            if not self._makes_variables:
                return trace
        raise VarhideError(
            "the code makes new variables each time that it runs; make its layers once, outside it"
        )

    def _run(
        self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input], variables: Sequence[Any]
    ) -> Trace:
        dataflow = self._dataflow
        self._variables = {id(variable._value): variable for variable in variables}
        with self._guard, self._noticing_variables(), ControlFlow(self._tape, dataflow).as_traced():
            tensors = [dataflow.input(given.name, _example(given)) for given in inputs]
            with dataflow.recording():
                results = run(tensors)
            outputs = list(map(dataflow.value_of, results))
        graph_def = self._tape.finish()
        note = f"PyTorch needs every size, so a free one ran as {_OTHER_SIZE}."
        notes = [note] if any(None in (given.shape or ())[1:] for given in inputs) else []
        used = [(variable, [node.name]) for variable, node in self._used]
        return Trace(graph_def, used, list(map(str, outputs)), notes)

    @contextmanager
    def call(self, module: int, names: Callable[[], Iterator[str]]) -> Iterator[None]:
        taken = self._tape.scope.taken
        self._tape.enter(next(name for name in names() if name not in taken), module)
        try:
            yield
        finally:
            self._tape.leave()

    def is_tracing(self) -> bool:
        return super().is_tracing() and not self._dataflow.is_muted

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def passed_on(self, tensor: Any) -> Any:
        with self._dataflow.paused():
            value = self._dataflow.value_of(tensor)
            if value.node.scope.is_within(self._tape.scope):
                return tensor
            copy = tensor.view_as(tensor)
            self._dataflow.bind(copy, Value(self._tape.add("alias", [value], [shape_of(tensor)])))
            return copy

    def _first_use(self, tensor: torch.Tensor) -> Value | None:
        variable = self._variables.get(id(tensor))
        if variable is None or variable._value is not tensor:
            return None
        node = self._dataflow.variable(tensor, ops.PARAMETER, valid_name(variable.path))
        self._used.append((variable, node))
        return Value(node)

    @contextmanager
    def _noticing_variables(self) -> Iterator[None]:
        """Those that the recorder did not find beforehand, and those that the code makes."""
        value, initialize = Variable.value, Variable._initialize

        def noticed(variable: Any) -> Any:
            self._variables[id(variable._value)] = variable
            return value.fget(variable)

        def made(variable: Any, first_value: Any) -> None:
            self.made_variables = self._makes_variables = True
            initialize(variable, first_value)

        with (
            replaced_on_class(Variable, "value", property(noticed)),
            replaced_on_class(Variable, "_initialize", made),
        ):
            yield


def _example(given: Input) -> torch.Tensor:
    if given.dtype == "string" or given.shape is None:
        raise VarhideError(
            f"PyTorch cannot run on the input {given.name!r}, which is not an array of numbers"
        )
    if hasattr(given.example, "__array__") and not keras.backend.is_keras_tensor(given.example):
        return keras.ops.convert_to_tensor(given.example)
    free = (_BATCH_SIZE, *[_OTHER_SIZE] * len(given.shape))
    shape = [stand_in if size is None else size for size, stand_in in zip(given.shape, free, strict=False)]
    return keras.ops.zeros(shape, given.dtype)
