"""Keras's loops and branches, as the back ends that compile them show them: a body once, and every branch.

On PyTorch they are plain Python, which would make each step of an LSTM a call that shares its weights.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from keras.src import backend
from torch.utils._pytree import tree_leaves

from tb_varhide.frameworks.live.patching import replaced
from tb_varhide.frameworks.pytorch.live.control import Control
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow

Function = Callable[..., Any]

_FUSED = ("lstm", "gru", "bidirectional_lstm", "bidirectional_gru")
# Before Keras 3.16 the back end itself held these functions.
_OPS, _RNN = (backend.ops, backend.rnn) if inspect.ismodule(backend.rnn) else (backend, backend)


class ControlFlow:
    def __init__(self, control: Control, dataflow: Dataflow) -> None:
        self._control, self._dataflow = control, dataflow

    @contextmanager
    def as_traced(self) -> Iterator[None]:
        changes: dict[str, Function] = {
            "while_loop": self._while_loop,
            "fori_loop": self._fori_loop,
            "scan": lambda scan, f, *args, **kwargs: scan(self._control.once(f), *args, **kwargs),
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
            if self._dataflow.is_recording:
                return changed(original, *args, **kwargs)
            return original(*args, **kwargs)

        return either

    def _rnn(self, rnn: Function, step_function: Function, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        steps = tree_leaves(inputs)[0].shape[0 if kwargs.get("time_major") else 1]
        body = step_function if kwargs.get("unroll") else self._control.once(step_function, steps)
        return rnn(body, inputs, *args, **kwargs)

    def _while_loop(
        self, loop: Function, cond: Function, body: Function, loop_vars: Any, maximum_iterations: Any = None
    ) -> Any:
        """One round, whatever the example's values say."""
        rounds = iter((True, False))

        def is_first(*values: Any) -> bool:
            if goes_on := next(rounds):
                bool(cond(*values))
            return goes_on

        with self._control.cut_short():
            return loop(is_first, body, loop_vars)

    def _fori_loop(self, _: Function, lower: Any, upper: Any, body_fun: Function, init_val: Any) -> Any:
        with self._control.cut_short():
            return body_fun(lower, init_val)

    def _cond(self, _: Function, pred: Any, true_fn: Function, false_fn: Function) -> Any:
        return self._control.choice(pred, [true_fn, false_fn], 0 if pred else 1)

    def _switch(self, _: Function, index: Any, branches: Sequence[Function], *operands: Any) -> Any:
        ways = [functools.partial(branch, *operands) for branch in branches]
        return self._control.choice(index, ways, min(max(int(index), 0), len(ways) - 1))


def _declined(*_: Any, **__: Any) -> None:
    """A recurrent layer then steps through its cell."""
    raise NotImplementedError
