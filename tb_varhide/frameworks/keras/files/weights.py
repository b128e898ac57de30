"""A weight as a file lists it, and what Keras's own layers call theirs."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from tb_varhide.frameworks.keras.files.document import JsonObject
from tb_varhide.frameworks.keras.files.hdf5 import Array

# In the order in which the layers make them.
_NAMES = (
    (r".*(LSTM|GRU|RNN).*", ("kernel", "recurrent_kernel", "bias")),
    (r"SeparableConv.*", ("depthwise_kernel", "pointwise_kernel", "bias")),
    (r".*(Dense|Conv|Connected|Head|Query).*", ("kernel", "bias")),
    (r".*Embedding", ("embeddings",)),
    (r"(Sync)?BatchNormalization.*", ("gamma", "beta", "moving_mean", "moving_variance")),
    (r"(Layer|Group)Normalization", ("gamma", "beta")),
    (r"Normalization", ("mean", "variance", "count")),
    (r"RMSNormalization|(Additive)?Attention", ("scale",)),
    (r"PReLU", ("alpha",)),
)
_SWITCHES = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
_NEVER_TRAINED = re.compile(
    r"(moving|renorm|running)_.*|mean|variance|count|vector_u|(kernel|embeddings)_scale"
)
_REPLACED_BY_LORA = ("kernel", "embeddings")


@dataclass(frozen=True, eq=False)
class Weight:
    name: str  # within its layer
    array: Array
    full_name: str | None = None  # the variable's own, which only an .h5 file has

    @property
    def size(self) -> int:
        return math.prod(self.array.shape)


def usual_names(class_name: str, config: JsonObject) -> list[str]:
    names = next((names for pattern, names in _NAMES if re.fullmatch(pattern, class_name[:100])), ())
    return [name for name in names if config.get(_SWITCHES.get(name, "")) is not False]


def is_without_weights(class_name: str, config: JsonObject) -> bool:
    """Some of Keras's own layers have weights only with certain settings."""
    if class_name == "Normalization":
        return config.get("mean") is not None
    if class_name in ("Attention", "AdditiveAttention"):
        return config.get("use_scale") is False and config.get("score_mode") != "concat"
    return class_name in ("LayerNormalization", "GroupNormalization") and not usual_names(class_name, config)


def can_train(weight: Weight, config: JsonObject) -> bool:
    """For a weight of one of Keras's own layers, unless that is frozen."""
    name = weight.name.rpartition("/")[2]
    is_replaced = config.get("lora_rank") and name in _REPLACED_BY_LORA
    return "float" in weight.array.dtype and not (is_replaced or _NEVER_TRAINED.fullmatch(name))
