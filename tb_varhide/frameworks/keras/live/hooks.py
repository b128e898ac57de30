"""Notice the calls of Keras's layers and optimizers, and undo what they leave behind."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

from tb_varhide.frameworks.keras.live.library import KerasLibrary
from tb_varhide.frameworks.keras.live.objects import PACKAGES, is_keras, keras_version
from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.live.patching import replaced, replaced_on_class
from tb_varhide.frameworks.live.places import name_in_running_code

_UPDATES = ("apply", "apply_gradients", "stateless_apply")


@contextmanager
def watching_layers(calls: Calls) -> Iterator[None]:
    """The base classes are watched too, for layers and optimizers that no attribute leads to."""
    with ExitStack() as stack:
        for keras in filter(None, map(sys.modules.get, PACKAGES)):
            hooks = [
                (keras.layers.Layer, "__call__", _watched_call),
                (keras.layers.Layer, "add_loss", _watched_loss),
            ]
            hooks += [
                (cls, name, _watched_update)
                for cls in keras.optimizers.Optimizer.__mro__
                for name in _UPDATES
            ]
            for cls, name, watched in hooks:
                if name in vars(cls):
                    stack.enter_context(replaced_on_class(cls, name, watched(vars(cls)[name], calls)))
        for holder in (own for own in calls.holders if isinstance(own.library, KerasLibrary)):
            for name, method in _own_hooks(holder, calls).items():
                stack.enter_context(replaced(holder.value, name, method))
            _keep_state(holder.value, stack)
        yield


def _holder(value: Any, calls: Calls) -> Holder | None:
    if not calls.tracer.is_tracing() or is_keras(value, "Metric"):
        return None
    if holder := calls.holders.get(value):
        return holder
    name = None if is_keras(value) else name_in_running_code(lambda own: own is value)
    return calls.holders.add(value, calls.current, name or "")


def _watched_call(method: Any, calls: Calls) -> Any:
    @functools.wraps(method)
    def watched(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if (holder := _holder(layer, calls)) is None:
            return method(layer, *args, **kwargs)
        return calls.forward(holder, lambda: method(layer, *args, **kwargs), args, kwargs, _carry_mask)

    return calls.tracer.as_is(watched)


def _watched_update(method: Any, calls: Calls) -> Any:
    @functools.wraps(method)
    def watched(optimizer: Any, /, *args: Any, **kwargs: Any) -> Any:
        # One optimizer may wrap another, as for a loss scale.
        is_inner = calls.current is not None and calls.current.role == "optimizer"
        with ExitStack() as stack:
            if not is_inner and (holder := _holder(optimizer, calls)):
                stack.enter_context(calls.of(holder))
            return method(optimizer, *args, **kwargs)

    return calls.tracer.as_is(watched)


def _watched_loss(method: Any, calls: Calls) -> Any:
    @functools.wraps(method)
    def watched(layer: Any, /, *args: Any, **kwargs: Any) -> Any:
        if calls.tracer.is_tracing():
            calls.losses += [*args, *kwargs.values()]
        return method(layer, *args, **kwargs)

    return calls.tracer.as_is(watched)


def _own_hooks(holder: Holder, calls: Calls) -> dict[str, Any]:
    """For what goes round the base classes: a wrapper runs its layer's `call` directly."""
    value = holder.value
    if holder.role == "optimizer":
        methods = {name: getattr(type(value), name) for name in _UPDATES if hasattr(type(value), name)}
        return {name: _watched_update(method, calls).__get__(value) for name, method in methods.items()}
    if holder.role != "module":
        return {}
    call = value.call

    @functools.wraps(call, updated=())
    def watched(*args: Any, **kwargs: Any) -> Any:
        if not calls.tracer.is_tracing():
            return call(*args, **kwargs)
        method = calls.tracer.converted(call) if keras_version(value) == 2 else call
        with _one_step(value, calls):
            return calls.forward(holder, lambda: method(*args, **kwargs), args, kwargs, _carry_mask)

    return {"call": calls.tracer.as_is(watched)}


def _one_step(layer: Any, calls: Calls) -> AbstractContextManager[None]:
    """Given the number of steps, `TimeDistributed` loops in Python. Its first step stands for them all."""
    if keras_version(layer, "TimeDistributed") != 3:
        return nullcontext()
    call = layer.layer.call
    results: list[Any] = []

    @functools.wraps(call, updated=())
    def once(*args: Any, **kwargs: Any) -> Any:
        if not (results and calls.tracer.is_tensor(results[-1])):
            results.append(call(*args, **kwargs))
        return results[-1]

    return replaced(layer.layer, "call", calls.tracer.as_is(once))


def _carry_mask(tensor: Any, copy: Any) -> None:
    """Keras hangs a mask, and the logits behind a softmax, on the tensor object itself."""
    # Later releases keep these in a table where a tensor takes no attribute.
    table = sys.modules.get("keras.src.backend.common.tensor_attributes")
    for name in "_keras_mask", "_keras_logits":
        value = table.get_tensor_attr(tensor, name) if table else getattr(tensor, name, None)
        if value is not None:
            (table.set_tensor_attr if table else setattr)(copy, name, value)


def _keep_state(value: Any, stack: ExitStack) -> None:
    # A call replaces `model.losses`, and a training loop may be about to read those of its own call.
    if keras_version(value) == 3:
        stack.enter_context(replaced(value, "_losses", []))
        stack.enter_context(replaced(value, "_loss_ids", set()))
    elif keras_version(value) == 2:
        stack.enter_context(replaced(value._thread_local, "_eager_losses", []))
    elif is_keras(value, "RandomGenerator") and value._built:
        # Keras 2 advances a layer's seed in Python, each time that the layer is traced.
        stack.callback(vars(value).update, dict(vars(value)))
