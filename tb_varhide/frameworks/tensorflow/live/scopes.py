"""Give every call of a layer or module a name scope of its own, for the length of one trace.

Keras 3 does this itself. Keras 2 and Sonnet re-enter one scope for all calls, and even for all modules of
one name; a plain `tf.Module` opens none.
"""

from __future__ import annotations

import functools
import threading
import types
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import tensorflow as tf

from tb_varhide.frameworks.keras.live.objects import keras_version
from tb_varhide.frameworks.live.members import is_tf_function
from tb_varhide.frameworks.tensorflow.live.objects import Owner

_ABSENT = object()
_ONE_TRACE = threading.RLock()  # two threads would undo each other's replacements out of order


@contextmanager
def scope_per_call(owners: list[Owner]) -> Iterator[None]:
    scopes: dict[int, _CallScope] = {}
    running = _Running()
    methods: dict[tuple[type, str], Any] = {}
    with _ONE_TRACE, ExitStack() as stack:
        for owner in owners:
            module = owner.value
            if keras_version(module) == 2:
                stack.enter_context(replaced(module, "_name_scope", functools.partial(str, module.name)))
            elif isinstance(module, tf.Module) and not keras_version(module):
                scopes[id(module)] = _CallScope(owner.path[-1], running)
                stack.enter_context(replaced(module, "_name_scope", scopes[id(module)]))
                methods.update(_unscoped_methods(type(module)))
        # On the class, because Python looks `__call__` up there.
        for (cls, name), method in methods.items():
            type.__setattr__(cls, name, _ScopedMethod(method, scopes))
            stack.callback(type.__setattr__, cls, name, method)
        yield


@contextmanager
def replaced(instance: Any, name: str, value: Any) -> Iterator[None]:
    """Goes round `__setattr__`, through which Keras and TensorFlow would track the value."""
    attributes = vars(instance)
    original = attributes.get(name, _ABSENT)
    attributes[name] = value
    try:
        yield
    finally:
        if original is _ABSENT:
            del attributes[name]
        else:
            attributes[name] = original


class _Running(threading.local):
    def __init__(self) -> None:
        self.calls: list[tuple[_CallScope, ExitStack]] = []


class _CallScope:
    """Opens a fresh scope, unless the module is calling a method of its own."""

    def __init__(self, name: str, running: _Running) -> None:
        self.name = name
        self._running = running

    def __enter__(self) -> None:
        calls, stack = self._running.calls, ExitStack()
        if not calls or calls[-1][0] is not self:
            stack.enter_context(tf.name_scope(self.name))
        calls.append((self, stack))

    def __exit__(self, *exception: object) -> None:
        self._running.calls.pop()[1].close()


class _ScopedMethod:
    def __init__(self, method: Any, scopes: dict[int, _CallScope]) -> None:
        self._method = method
        self._scopes = scopes

    def __get__(self, instance: Any, cls: type | None = None) -> Any:
        if instance is None:  # as AutoGraph fetches `__call__`; it wants a plain function

            def unbound(instance: Any, *args: Any, **kwargs: Any) -> Any:
                return self.__get__(instance, type(instance))(*args, **kwargs)

            return unbound
        bound, scope = self._method.__get__(instance, cls), self._scopes.get(id(instance))
        return bound if scope is None else _in_scope(bound, scope)


def _in_scope(function: Any, scope: Any) -> Any:
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with scope:
            return function(*args, **kwargs)

    return scoped


def _unscoped_methods(cls: type) -> dict[tuple[type, str], Any]:
    """Sonnet's methods are of another type, and enter `_name_scope` themselves."""
    return {
        (base, name): method
        for base in cls.__mro__
        if issubclass(base, tf.Module) and base is not tf.Module
        for name, method in vars(base).items()
        if (name == "__call__" or not name.startswith("_"))
        and (type(method) is types.FunctionType or is_tf_function(method))
    }
