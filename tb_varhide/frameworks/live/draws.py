"""The random states of Python and NumPy, which all threads share."""

from __future__ import annotations

import functools
import random
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np

from tb_varhide.frameworks.live.patching import replaced


class Draws(ExitStack):
    """Takes back what this thread draws meanwhile, unless another thread draws too.

    A data pipeline that prefetches batches during a trace would else make the same batches again.
    """

    def __enter__(self) -> Draws:
        self._thread, self._are_ours = threading.get_ident(), True
        for module in random, np.random:
            generator = vars(module)["shuffle"].__self__
            for name, function in list(vars(module).items()):
                if getattr(function, "__self__", None) is generator:
                    self.enter_context(replaced(module, name, self._noticed(function)))
        self._python_state, self._numpy_state = random.getstate(), np.random.get_state()
        return self

    def take_back(self) -> None:
        if self._are_ours:
            random.setstate(self._python_state)
            np.random.set_state(self._numpy_state)

    def _noticed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def noticed(*args: Any, **kwargs: Any) -> Any:
            if threading.get_ident() != self._thread:
                self._are_ours = False
            return function(*args, **kwargs)

        vars(noticed)["autograph_info__"] = None  # TensorFlow's compiler leaves it alone
        return noticed
