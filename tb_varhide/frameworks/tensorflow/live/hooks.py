"""Notice the calls of `tf.Module`s, and keep TensorFlow's own scopes and caches out of their way."""

from __future__ import annotations

import threading
import types
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

import tensorflow as tf

from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.live.members import is_tf_function
from tb_varhide.frameworks.live.patching import replaced, replaced_on_class
from tb_varhide.frameworks.tensorflow.live.modules import ModuleLibrary
from tb_varhide.frameworks.tensorflow.live.tracer import TensorFlowTracer

_FUNCTION: Any = type(tf.function(lambda: None))
_LIBRARY_PACKAGES = ("tensorflow", "keras", "tf_keras")


@contextmanager
def watching_modules(calls: Calls) -> Iterator[None]:
    modules = [
        h for h in calls.holders if isinstance(h.library, ModuleLibrary) and isinstance(h.value, tf.Module)
    ]
    methods: dict[tuple[type, str], Any] = {}
    with ExitStack() as stack:
        for holder in modules:
            stack.enter_context(replaced(holder.value, "_name_scope", _OwnScope(calls, holder)))
            methods.update(_methods(type(holder.value)))
        # On the class, because Python looks `__call__` up there.
        for (cls, name), method in methods.items():
            stack.enter_context(replaced_on_class(cls, name, _WatchedMethod(method, name, calls)))
        stack.enter_context(_one_scope_per_call(calls))
        stack.enter_context(_functions_traced_anew(calls))
        yield


class _OwnScope(threading.local):
    """Stands for `module.name_scope`, which each method of a Sonnet module enters."""

    def __init__(self, calls: Calls, holder: Holder) -> None:
        self.name = holder.name
        self._calls = calls
        self._holder = holder
        self._entered: list[ExitStack] = []

    def __enter__(self) -> None:
        stack = ExitStack()
        if self._calls.tracer.is_tracing():
            stack.enter_context(self._calls.of(self._holder))
        self._entered.append(stack)

    def __exit__(self, *exception: object) -> None:
        self._entered.pop().close()


class _WatchedMethod:
    def __init__(self, method: Any, name: str, calls: Calls) -> None:
        self._method = method
        self._is_forward = name == "__call__"
        self._calls = calls

    def __get__(self, instance: Any, cls: type | None = None) -> Any:
        calls = self._calls
        if instance is None:  # as AutoGraph fetches `__call__`; it wants a plain function

            def unbound(instance: Any, *args: Any, **kwargs: Any) -> Any:
                return self.__get__(instance, type(instance))(*args, **kwargs)

            return unbound
        bound, holder = self._method.__get__(instance, cls), calls.holders.get(instance)
        if holder is None or not calls.tracer.is_tracing():
            return bound

        def watched(*args: Any, **kwargs: Any) -> Any:
            method = calls.tracer.converted(bound)
            if self._is_forward:
                return calls.forward(holder, lambda: method(*args, **kwargs), args, kwargs)
            with calls.of(holder):
                return method(*args, **kwargs)

        return calls.tracer.as_is(watched)

    __get__.autograph_info__ = None  # type: ignore[attr-defined]


def _methods(cls: type) -> dict[tuple[type, str], Any]:
    """Sonnet's other methods are of another type, and enter the module's name scope themselves."""
    return {
        (base, name): method
        for base in cls.__mro__
        if issubclass(base, tf.Module) and base is not tf.Module
        for name, method in vars(base).items()
        if (name == "__call__" and hasattr(method, "__get__"))
        or (not name.startswith("_") and (type(method) is types.FunctionType or is_tf_function(method)))
    }


@contextmanager
def _one_scope_per_call(calls: Calls) -> Iterator[None]:
    """Keras opens a scope with the layer's name, in each release differently. The call has one already."""
    tracer, enter = cast(TensorFlowTracer, calls.tracer), tf.name_scope.__enter__

    def entered(scope: Any) -> Any:
        holder, asked = calls.current, scope.name
        if holder and tracer.is_tracing() and (current := tf.get_current_name_scope()) == tracer.scope:
            name = getattr(holder.value, "name", None)
            if asked in (name, f"{current}/{name}/"):
                scope._name = f"{current}/"
        try:
            return enter(scope)
        finally:
            scope._name = asked

    with replaced_on_class(tf.name_scope, "__enter__", entered):
        yield


@contextmanager
def _functions_traced_anew(calls: Calls) -> Iterator[None]:
    """An earlier trace of the user's `tf.function` states no calls, and ours must not stay in its cache."""
    call, clones = _FUNCTION.__call__, {}

    def called(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        package = str(getattr(function.python_function, "__module__", "")).partition(".")[0]
        if calls.tracer.is_tracing() and package not in _LIBRARY_PACKAGES:
            if function not in clones:
                clones[function] = function._clone(function.python_function)
            function = clones[function]
        return call(function, *args, **kwargs)

    called.__module__ = call.__module__  # which AutoGraph leaves alone
    with replaced_on_class(_FUNCTION, "__call__", called):
        yield
