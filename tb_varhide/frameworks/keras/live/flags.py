"""Where the `trainable` flags that the user set are not those that `fit` goes by.

Keras 2 puts the flags of the last `compile` back for the length of a `fit`. On TensorFlow, a step that was
traced once goes on with the flags that it saw then.
"""

from __future__ import annotations

import gc
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from tb_varhide.frameworks.keras.live.objects import is_variable, keras_version
from tb_varhide.frameworks.live.patching import replaced

Flags = list[tuple[Any, bool]]  # of layers and variables


@contextmanager
def flagged(flags: Iterable[tuple[Any, bool]]) -> Iterator[None]:
    """Goes round the setters, which would also change all that a layer holds."""
    with ExitStack() as stack:
        for owner, flag in flags:
            stack.enter_context(replaced(owner, "_trainable", flag))
        yield


def flags_set_aside(model: Any) -> Flags:
    """The user's flags that a running `fit` of Keras 2 overrules. Only an object on its stack has them."""
    if keras_version(model) != 2:
        return []
    for referrer in gc.get_referrers(model._compiled_trainable_state):
        attributes = referrer if isinstance(referrer, dict) else getattr(referrer, "__dict__", {})
        if attributes.get("_should_set_trainable") and attributes.get("_model") is model:
            flags = attributes["_current_trainable_state"].items()
            return [(layer, flag) for layer, flag in flags if flag != layer.trainable]
    return []


def flags_that_write(layers: Sequence[Any], changed: Collection[int], written: Collection[int]) -> Flags:
    """The flags under which a step writes, of the weights `changed`, just those `written`. Both are ids."""
    flags: Flags = []
    for layer in layers:
        if any(id(weight) in changed for weight in weights_of(layer)):
            flags.append((layer, any(id(weight) in written for weight in weights_of(layer))))
            own = filter(is_variable, vars(layer).get("_trainable_variables", ()))
            flags += [(weight, id(weight) in written) for weight in own if id(weight) in changed]
    return flags


def weights_of(layer: Any) -> list[Any]:
    """`layer.weights`, which Keras 2 refuses to give of a model that was never called."""
    if keras_version(layer) == 3:
        return list(layer.weights)
    return [
        w
        for part in layer._flatten_layers()
        for w in (*part._trainable_weights, *part._non_trainable_weights)
    ]
