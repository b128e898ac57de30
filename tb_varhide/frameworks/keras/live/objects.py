"""Questions about objects of either Keras version, asked without importing one."""

from __future__ import annotations

import sys
from typing import Any

from tb_varhide.frameworks.live.subjects import derives_from

PACKAGES = ("keras", "tf_keras")


def is_keras(value: object, base: str = "Layer") -> bool:
    """Whether `value` derives from the Keras class named `base`."""
    return derives_from(value, f"keras.{base}", f"tf_keras.{base}")


def keras_version(value: object, base: str = "Layer") -> int | None:
    if derives_from(value, f"keras.{base}"):
        return 3 if keras_3() else 2
    return 2 if derives_from(value, f"tf_keras.{base}") else None


def keras_3() -> Any:
    """The package, if it has been imported."""
    keras = sys.modules.get("keras")
    return None if keras is None or keras.__version__.startswith("2.") else keras


def is_variable(value: object) -> bool:
    """Of Keras 3. Those of Keras 2 are TensorFlow's."""
    return derives_from(value, "keras.Variable", "keras.KerasVariable") and not derives_from(
        value, "tensorflow.Variable"
    )


def symbolic_inputs(model: Any) -> Any:
    """The `Input` tensors of a Functional or built Sequential model, nested as it takes them; else None."""
    functional = vars(model).get("_functional") or model if is_keras(model, "Model") else None
    for attribute in ("_inputs_struct", "_nested_inputs"):
        if (inputs := getattr(functional, attribute, None)) is not None:
            return inputs
    return None


def has_own(model: Any, method: str) -> bool:
    """Whether the method is the user's rather than Keras's."""
    return str(getattr(getattr(model, method), "__module__", None)).partition(".")[0] not in PACKAGES


def has_forward_pass(model: Any) -> bool:
    """False for a model, such as a GAN, that only defines how it trains."""
    return has_own(model, "call") or model.call.__qualname__ not in ("Layer.call", "Model.call")
