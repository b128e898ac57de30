"""Keras's loops and branches, as the back ends that compile them show them: a body once, and every branch.

On PyTorch they are plain Python, which would make each step of an LSTM a call that shares its weights.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import keras
import torch
from keras.src import backend

from tb_varhide.frameworks.live.patching import replaced
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.tape import Tape, Value
from tb_varhide.frameworks.pytorch.live.tensors import shape_of

Function = Callable[..., Any]

_FUSED = ("lstm", "gru", "bidirectional_lstm", "bidirectional_gru")
# Before Keras 3.16 the back end itself held these functions.
_OPS, _RNN = (backend.ops, backend.rnn) if inspect.ismodule(backend.rnn) else (backend, backend)


class ControlFlow:
    def __init__(self, tape: Tape, dataflow: Dataflow) -> None:
        self._tape, self._dataflow = tape, dataflow

    @contextmanager
    def as_traced(self) -> Iterator[None]:
        changes: dict[str, Function] = {
            "while_loop": self._while_loop,
            "fori_loop": lambda _, lower, upper, body_fun, init_val: body_fun(lower, init_val),
            "scan": lambda scan, f, *args, **kwargs: scan(self._once(f), *args, **kwargs),
            "cond": self._cond,
            "switch": self._switch,
        }
        with ExitStack() as stack:

            def change(module: Any, name: str, changed: Function) -> None:
                if original := vars(module).get(name):
                    stack.enter_context(replaced(module, name, self._while_tracing(original, changed)))

            for name, changed in changes.items():
                change(_OPS.core, name, changed)
                change(_OPS, name, changed)
            change(_RNN, "rnn", self._rnn)
            for name in _FUSED:
                change(_RNN, name, _declined)
            yield

    def _while_tracing(self, original: Function, changed: Function) -> Function:
        def either(*args: Any, **kwargs: Any) -> Any:
            if self._dataflow.is_recording():
                return changed(original, *args, **kwargs)
            return original(*args, **kwargs)

        return either

    def _once(self, body: Function) -> Function:
        """Later rounds run unrecorded, and their results stand for those of the first."""
        first: list[list[Value]] = []

        def repeated(*args: Any, **kwargs: Any) -> Any:
            if not first:
                result = body(*args, **kwargs)
                with self._dataflow.paused():
                    first.append(list(map(self._dataflow.value_of, _tensors(result))))
                return result
            with self._dataflow.muted():
                result = body(*args, **kwargs)
            for tensor, value in zip(_tensors(result), first[0], strict=False):
                if self._dataflow.known(tensor) is None:
                    self._dataflow.bind(tensor, value)
            return result

        return repeated

    def _rnn(self, rnn: Function, step_function: Function, *args: Any, **kwargs: Any) -> Any:
        return rnn(step_function if kwargs.get("unroll") else self._once(step_function), *args, **kwargs)

    def _while_loop(
        self, loop: Function, cond: Function, body: Function, loop_vars: Any, maximum_iterations: Any = None
    ) -> Any:
        """One round, whatever the example's values say."""
        rounds = iter((True, False))

        def is_first(*values: Any) -> bool:
            if goes_on := next(rounds):
                bool(cond(*values))
            return goes_on

        return loop(is_first, body, loop_vars)

    def _cond(self, _: Function, pred: Any, true_fn: Function, false_fn: Function) -> Any:
        return self._choice(pred, [true_fn, false_fn], 0 if pred else 1)

    def _switch(self, _: Function, index: Any, branches: Sequence[Function], *operands: Any) -> Any:
        ways = [functools.partial(branch, *operands) for branch in branches]
        return self._choice(index, ways, min(max(int(index), 0), len(ways) - 1))

    def _choice(self, decision: Any, ways: Sequence[Function], taken: int) -> Any:
        if not isinstance(decision, torch.Tensor):
            return ways[taken]()
        tape, dataflow = self._tape, self._dataflow
        with dataflow.paused():
            decider = tape.add(ops.CHOICE, [dataflow.value_of(decision)], [])
        results = {}
        for number, way in enumerate(ways):
            try:
                with tape.branch(decider, number):
                    results[number] = way()
            except Exception:
                if number == taken:  # the others were never meant to run on these values
                    raise
        with dataflow.paused():
            leaves = [keras.tree.flatten(result) for result in results.values()]
            joined = []
            for place, leaf in enumerate(keras.tree.flatten(results[taken])):
                if isinstance(leaf, torch.Tensor):
                    values = [
                        dataflow.value_of(t) for own in leaves for t in _tensors(own[place : place + 1])
                    ]
                    leaf = leaf.view_as(leaf)
                    dataflow.bind(
                        leaf, Value(tape.add(ops.JOIN, [*values, Value(decider)], [shape_of(leaf)]))
                    )
                joined.append(leaf)
        return keras.tree.pack_sequence_as(results[taken], joined)


def _tensors(structure: Any) -> list[torch.Tensor]:
    return [leaf for leaf in keras.tree.flatten(structure) if isinstance(leaf, torch.Tensor)]


def _declined(*_: Any, **__: Any) -> None:
    """A recurrent layer then steps through its cell."""
    raise NotImplementedError
