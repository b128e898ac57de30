"""Tell a thread's tracer of module calls, `autograd.Function`s and optimizers' steps.

The hooks belong to the process, and several threads may need them at once. So the first tracer puts them in,
and the last takes them out.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial, wraps
from importlib import import_module
from typing import Any, Protocol

import torch
from torch import nn
from torch.autograd.function import _SingleLevelFunction

from tb_varhide.frameworks.live.patching import replaced, replaced_on_class
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords

_OPTIMIZERS: Any = import_module("torch.optim.optimizer")  # which its package hides


class Listener(Protocol):
    def run_module(
        self, module: nn.Module, run: Callable[..., Any], args: Arguments, kwargs: Keywords
    ) -> Any: ...

    def run_function(self, function: type[Any], run: Callable[[], Any], args: Arguments) -> Any: ...

    def before_step(
        self, optimizer: Any, args: Arguments, kwargs: Keywords
    ) -> tuple[Arguments, Keywords]: ...

    def after_step(self, optimizer: Any) -> None: ...

    def layer_sees_mode(self, ask: Callable[[], bool]) -> bool: ...


class _Innermost(threading.local):
    listener: Listener | None = None


class _Hooks:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._listeners = 0
        self._undo = ExitStack()
        self._innermost = _Innermost()

    @contextmanager
    def telling(self, listener: Listener) -> Iterator[None]:
        self._count(1)
        outer, self._innermost.listener = self._innermost.listener, listener
        try:
            yield
        finally:
            self._innermost.listener = outer
            self._count(-1)

    @contextmanager
    def taken_out(self) -> Iterator[None]:
        """For code that must be compiled."""
        with self._lock:
            self._undo.close()
            try:
                yield
            finally:
                self._put_in()

    def _count(self, change: int) -> None:
        with self._lock:
            if not self._listeners:
                self._put_in()
            self._listeners += change
            if not self._listeners:
                self._undo.close()

    def _put_in(self) -> None:
        innermost, undo = self._innermost, self._undo
        call, has_torch_function = nn.Module.__call__, torch.overrides.has_torch_function
        apply = vars(torch._C._FunctionBase)["apply"]

        @wraps(call)
        def called(module: nn.Module, /, *args: Any, **kwargs: Any) -> Any:
            if (listener := innermost.listener) is None:
                return call(module, *args, **kwargs)
            return listener.run_module(module, partial(call, module), args, kwargs)

        def applied(function: type[Any], /, *args: Any, **kwargs: Any) -> Any:
            run = partial(apply.__get__(None, function), *args, **kwargs)
            return innermost.listener.run_function(function, run, args) if innermost.listener else run()

        def before_step(optimizer: Any, args: Arguments, kwargs: Keywords) -> Any:
            if (listener := innermost.listener) is None:
                return None
            # Only the last hook can remove itself while PyTorch goes through them.
            _OPTIMIZERS._global_optimizer_post_hooks.move_to_end(last.id)
            return listener.before_step(optimizer, args, kwargs)

        def after_step(optimizer: Any, *_: Any) -> None:
            if innermost.listener:
                innermost.listener.after_step(optimizer)

        def asked(values: Any) -> bool:
            ask, listener = partial(has_torch_function, values), innermost.listener
            is_layer = sys._getframe(1).f_globals.get("__name__", "").startswith("torch.nn.modules.")
            return listener.layer_sees_mode(ask) if listener and is_layer else bool(ask())

        undo.enter_context(replaced_on_class(nn.Module, "__call__", called))
        # Below `Function`, so that it also holds for a `reverse = Reverse.apply` of long ago.
        undo.enter_context(replaced_on_class(_SingleLevelFunction, "apply", classmethod(applied)))
        undo.enter_context(replaced(torch.overrides, "has_torch_function", asked))
        undo.enter_context(_OPTIMIZERS.register_optimizer_step_pre_hook(before_step))
        undo.enter_context(last := _OPTIMIZERS.register_optimizer_step_post_hook(after_step))
        undo.enter_context(_nothing_compiled())


@contextmanager
def _nothing_compiled() -> Iterator[None]:
    """Compiled code runs eagerly. The compiler takes seconds to import, so that is left to the model."""
    with ExitStack() as stack:
        compile_ = torch.compile

        def compiled(*args: Any, **kwargs: Any) -> Any:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
            return compile_(*args, **kwargs)

        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        else:
            stack.enter_context(replaced(torch, "compile", compiled))
        yield


HOOKS = _Hooks()
