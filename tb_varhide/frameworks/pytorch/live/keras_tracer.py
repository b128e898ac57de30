"""Trace Keras code on the PyTorch back end, by running it on example values and undoing what it changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras
import torch
from keras.src.backend.torch import Variable

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.live.members import within_reach
from tb_varhide.frameworks.live.patching import replaced_on_class
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.live.tracer import Input, Trace, with_stand_ins_stated
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.keras_control import ControlFlow
from tb_varhide.frameworks.pytorch.live.optimizers import OptimizerLibrary
from tb_varhide.frameworks.pytorch.live.tensors import shape_of
from tb_varhide.frameworks.pytorch.live.tracer import TorchTracer, reporting

_BATCH_SIZE, _OTHER_SIZE = 2, 32  # for the sizes that a model leaves free
_OF_A_TRAINING_LOOP = ("torch.Optimizer", "torch.LRScheduler", "torch.GradScaler")


class KerasTracer(TorchTracer):
    libraries = (OptimizerLibrary(),)
    hooks = (reporting,)
    guard: Guard

    def __init__(self) -> None:
        super().__init__()
        self._begin([])

    def _begin(self, variables: Sequence[Any]) -> None:
        self.start(Guard())
        self._makes_variables = False
        self._variables = {id(variable._value): variable for variable in variables}  # by their tensors
        self._used: dict[Node, Any] = {}

    def trace(
        self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input], variables: Sequence[Any]
    ) -> Trace:
        for _ in range(2):  # the ops that make variables are no part of the model
            self._begin(variables)
            trace = self._run(run, inputs)
            if not self._makes_variables:
                return with_stand_ins_stated(trace, inputs, _BATCH_SIZE)
        raise VarhideError(
            "the code makes new variables each time that it runs; make its layers once, outside it"
        )

    def _run(self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input]) -> Trace:
        with self.guard, self._noticing_variables(), ControlFlow(self.control, self.dataflow).as_traced():
            for subject in self.calls.holders.subjects:
                for value in within_reach(subject.model):
                    if derives_from(value, *_OF_A_TRAINING_LOOP):
                        self.guard.objects.keep(value)
            tensors = [self.input(given.name, _example(given)) for given in inputs]
            with self.recording():
                results = run(tensors)
            outputs = list(map(self.values.of, results))
        note = f"PyTorch needs every size, so a free one ran as {_OTHER_SIZE}."
        return self.finish(
            self._used, outputs, [note] if any(None in (i.shape or ())[1:] for i in inputs) else []
        )

    def nodes_of(self, tensor: torch.Tensor) -> list[Node]:
        value = self.values.known(tensor)
        return [value.node] if value and value.node in self._used else []

    def variable_behind(self, tensor: torch.Tensor) -> Value | None:
        variable = self._variables.get(id(tensor))
        if variable is None or variable._value is not tensor:
            return None
        node = self.tape.add(ops.PARAMETER, [], [shape_of(tensor)], self.tape.root, variable.path)
        self._used[node], self.values.variables[node] = variable, tensor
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
