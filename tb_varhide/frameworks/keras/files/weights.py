"""A weight as a file lists it, and what Keras's own layers call theirs."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tb_varhide.frameworks.keras.files.document import JsonObject
from tb_varhide.frameworks.keras.files.hdf5 import Array
from tb_varhide.model.names import leaf

# In the order in which the layers store them.
_NAMES = (
    (r".*(LSTM|GRU|RNN).*", ("kernel", "recurrent_kernel", "bias")),
    (r"SeparableConv.*", ("depthwise_kernel", "pointwise_kernel", "bias")),
    (r".*(Dense|Conv|Connected|Head|Query).*", ("kernel", "bias")),
    (r"Embedding", ("embeddings",)),
    (r"ReversibleEmbedding", ("embeddings", "reverse_embeddings")),
    (
        r"(Sync)?BatchNormalization.*",
        ("gamma", "beta", "moving_mean", "moving_variance", "moving_stddev", "renorm_mean", "renorm_stddev"),
    ),
    (r"(Layer|Group)Normalization", ("gamma", "beta")),
    (r"Normalization", ("mean", "variance", "count")),
    (r"RMSNormalization|AdditiveAttention", ("scale",)),
    (r"Attention", ("scale", "concat_score_weight")),
    (r"PReLU", ("alpha",)),
    (r"STFTSpectrogram", ("real_kernel", "imag_kernel")),
    (r"Discretization", ("summary",)),
)
# Whether a layer with this config has the weight. It always has the others.
_CONDITIONS: dict[str, Callable[[JsonObject], object]] = {
    "bias": lambda config: config.get("use_bias") is not False and config.get("bias_axes", True),
    "gamma": lambda config: config.get("scale") is not False or config.get("rms_scaling"),
    "beta": lambda config: config.get("center") is not False and not config.get("rms_scaling"),
    "scale": lambda config: config.get("use_scale") is not False,
    "concat_score_weight": lambda config: config.get("score_mode") == "concat",
    "reverse_embeddings": lambda config: config.get("tie_weights") is False,
    "real_kernel": lambda config: config.get("mode") != "imag",
    "imag_kernel": lambda config: config.get("mode") != "real",
    **dict.fromkeys(("moving_stddev", "renorm_mean", "renorm_stddev"), lambda config: config.get("renorm")),
}
_FLOAT8 = [
    f"{of}_{what}" for of in ("inputs", "kernel", "outputs_grad") for what in ("scale", "amax_history")
]
_STATISTICS = re.compile(r"(moving|renorm|running)_.*|mean|variance|count|summary|vector_u")
_OF_INTEGER_QUANTIZATION = re.compile(r".*(kernel|embeddings)_scale|g_idx")
_ONLY_OPTIONAL_WEIGHTS = ("Attention", "AdditiveAttention", "LayerNormalization", "GroupNormalization")
_REPLACED_BY_LORA = ("kernel", "embeddings")


@dataclass(frozen=True, eq=False)
class Weight:
    name: str  # within its layer
    array: Array
    full_name: str | None = None  # the variable's own, which only an .h5 file has
    is_named: bool = True  # False: its name is only its place, so nothing is known of it

    @property
    def size(self) -> int:
        return math.prod(self.array.shape)


def usual_names(class_name: str, config: JsonObject) -> list[str]:
    names = next((names for pattern, names in _NAMES if re.fullmatch(pattern, class_name[:100])), ())
    return [name for name in names if name not in _CONDITIONS or _CONDITIONS[name](config)]


def names_by_place(usual: list[str], arrays: list[Array]) -> list[str] | None:
    """The names of a layer's numbered weights, if they are its usual ones or a quantized form of those.

    The config will not do for that: an attention layer does not say that the layers in it are quantized.
    """
    if not arrays or "int" not in arrays[0].dtype:
        layouts = [usual, usual + _FLOAT8 if usual[:1] == ["kernel"] else []]
    elif usual[:1] == ["kernel"]:
        layouts = [[*usual, "kernel_scale"], [*usual, "kernel_scale", "kernel_zero", "g_idx"]]
    elif usual[:1] == ["embeddings"]:
        by_block = [name + end for name in usual for end in ("", "_scale", "_zero")]
        by_channel = [name + end for name in usual for end in ("", "_scale")]
        layouts = [by_channel, [*by_block[:3], "g_idx", *by_block[3:]]]
    else:
        layouts = []
    return next((layout for layout in layouts if len(layout) == len(arrays)), None)


def is_without_weights(class_name: str, config: JsonObject) -> bool:
    """Some of Keras's own layers have weights only with certain settings."""
    if class_name == "Normalization":
        return config.get("mean") is not None
    return class_name in _ONLY_OPTIONAL_WEIGHTS and not usual_names(class_name, config)


def is_statistic(weight: Weight) -> bool:
    return "float" in weight.array.dtype and _STATISTICS.fullmatch(leaf(weight.name)) is not None


def can_train(weight: Weight, siblings: Sequence[Weight], config: JsonObject) -> bool | None:
    """For a weight of one of Keras's own layers, unless that is frozen."""
    if "float" not in weight.array.dtype:
        return False
    if not weight.is_named:
        return None
    name = leaf(weight.name)
    if _OF_INTEGER_QUANTIZATION.fullmatch(name):  # but in float8 the scales do train
        return any(leaf(other.name) == _FLOAT8[0] for other in siblings)
    return not (is_statistic(weight) or (config.get("lora_rank") and name in _REPLACED_BY_LORA))
