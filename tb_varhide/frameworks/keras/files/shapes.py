"""The output shapes of Keras's common layers.

A file states a shape only where a later layer takes it, so never for an output, and in Keras 2 hardly at all.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.calls import Shape
from tb_varhide.frameworks.keras.files.document import JsonObject
from tb_varhide.frameworks.keras.files.layers import Layer


def first_output_shape(layer: Layer, given: Sequence[Sequence[int | None] | None]) -> Shape | None:
    """None for any other layer, for unknown inputs, and for a config that Keras would not write."""
    rule = next(
        (rule for pattern, rule in _RULES.items() if re.fullmatch(pattern, layer.class_name[:100])), None
    )
    shapes = [tuple(shape) for shape in given if shape]
    if rule is None or layer.nature is Nature.SUBCLASSED or not 0 < len(shapes) == len(given):
        return None
    is_first = layer.config.get("data_format") == "channels_first"
    try:
        result = rule(layer.config, *(map(_channels_last, shapes) if is_first else shapes))
    except (ValueError, IndexError):
        return None
    if not all(size is None or 0 < size < 2**63 for size in result):
        return None
    return (result[0], result[-1], *result[1:-1]) if is_first else result


def _channels_last(shape: Shape) -> Shape:
    return shape[0], *shape[2:], shape[1]


def _size(value: Any) -> int:
    if type(value) is not int or not 0 < value < 2**31:
        raise ValueError
    return value


def _sizes(value: Any) -> list[int]:
    return list(map(_size, value if isinstance(value, list) else [value]))


def _windows(config: JsonObject, shape: Shape, extent: str) -> list[int | None]:
    """How many windows fit along each axis between the batch and the channels."""
    kernels, is_valid = _sizes(config.get(extent)), config.get("padding") == "valid"
    strides, dilations = (
        _sizes(config.get("strides")),
        _sizes(config.get("dilation_rate", [1] * len(kernels))),
    )
    return [
        size and -(-(size - (kernel - 1) * dilation * int(is_valid)) // stride)
        for size, kernel, stride, dilation in zip(shape[1:-1], kernels, strides, dilations, strict=True)
    ]


def _convolution(config: JsonObject, shape: Shape, *_: Shape) -> Shape:
    return shape[0], *_windows(config, shape, "kernel_size"), _size(config.get("filters"))


def _depthwise(config: JsonObject, shape: Shape, *_: Shape) -> Shape:
    channels = shape[-1] and shape[-1] * _size(config.get("depth_multiplier"))
    return shape[0], *_windows(config, shape, "kernel_size"), channels


def _pooling(config: JsonObject, shape: Shape, *_: Shape) -> Shape:
    return shape[0], *_windows(config, shape, "pool_size"), shape[-1]


def _global_pooling(config: JsonObject, shape: Shape, *_: Shape) -> Shape:
    return shape[0], *([1] * len(shape[1:-1]) if config.get("keepdims") else []), shape[-1]


def _flatten(config: JsonObject, shape: Shape, *_: Shape) -> Shape:
    return shape[0], math.prod(size or 0 for size in shape[1:]) or None


def _recurrent(config: JsonObject, shape: Shape, *_: Shape) -> Shape:
    if config.get("time_major"):
        raise ValueError
    return *shape[: 2 if config.get("return_sequences") else 1], _size(config.get("units"))


def _merge(config: JsonObject, *shapes: Shape) -> Shape:
    (shape,) = set(shapes)
    return shape


def _concatenation(config: JsonObject, *shapes: Shape) -> Shape:
    (before,) = {shape[:-1] for shape in shapes}
    widths = [shape[-1] or 0 for shape in shapes]
    if config.get("axis") not in (-1, len(before)) or not all(widths):
        raise ValueError
    return *before, sum(widths)


_RULES: dict[str, Callable[..., Shape]] = {
    r"Dense": lambda config, shape, *_: (*shape[:-1], _size(config.get("units"))),
    r"Embedding": lambda config, shape, *_: (*shape, _size(config.get("output_dim"))),
    r"Reshape": lambda config, shape, *_: (shape[0], *_sizes(config.get("target_shape"))),
    r"(Separable)?Conv[123]D": _convolution,
    r"DepthwiseConv[12]D": _depthwise,
    r"(Max|Average)Pooling[123]D": _pooling,
    r"Global(Max|Average)Pooling[123]D": _global_pooling,
    r"Flatten": _flatten,
    r"LSTM|GRU|SimpleRNN": _recurrent,
    r"Add|Subtract|Multiply|Average|Maximum|Minimum": _merge,
    r"Concatenate": _concatenation,
    r"Activation|Softmax|(Leaky|P)?ReLU|ELU|Rescaling|Masking|GaussianNoise|\w*Dropout([123]D)?"
    r"|(Batch|Layer|Group|RMS|Unit|)Normalization(V\d)?": lambda config, shape, *_: shape,
}
