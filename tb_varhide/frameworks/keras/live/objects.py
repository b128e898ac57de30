"""Questions about objects of either Keras version, asked without importing the other."""

from __future__ import annotations

from typing import Any

import keras

_KERAS_3 = not keras.__version__.startswith("2.")


def keras_version(value: object, base: str = "Layer") -> int | None:
    """2 or 3 where `value` derives from the Keras class named `base`."""
    for cls in type(value).__mro__:
        package = str(cls.__module__).partition(".")[0]
        if cls.__name__ == base and package in ("keras", "tf_keras"):
            return 3 if package == "keras" and _KERAS_3 else 2
    return None


def other_backend(model: object) -> str | None:
    """The back end that the model runs on, unless that is TensorFlow."""
    backend = keras.backend.backend() if keras_version(model) == 3 else "tensorflow"
    return None if backend == "tensorflow" else str(backend)


def symbolic_inputs(model: Any) -> Any:
    """The `Input` tensors of a Functional or built Sequential model, nested as it takes them; else None."""
    if not (keras_version(model, "Model") and getattr(model, "inputs", None)):
        return None
    for attribute in ("_inputs_struct", "_nested_inputs"):
        if (inputs := getattr(getattr(model, "_functional", None) or model, attribute, None)) is not None:
            return inputs
    return None


def has_forward_pass(model: Any) -> bool:
    """False for a model, such as a GAN, that only defines how it trains."""
    return not (
        model.call.__qualname__ in ("Layer.call", "Model.call")
        and model.call.__module__.startswith(("keras.", "tf_keras."))
    )
