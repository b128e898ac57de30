"""A convolution's output shape. A Sequential model's file states it only if the next layer has weights."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.calls import Shape
from tb_varhide.frameworks.keras.files.layers import Layer

_CONVOLUTION = re.compile(r"(Separable)?Conv[123]D")


def convolved_shape(layer: Layer, given: Sequence[int | None] | None) -> Shape | None:
    """None for any other layer, and for a config that Keras would not write."""
    if not given or layer.nature is Nature.SUBCLASSED or not _CONVOLUTION.fullmatch(layer.class_name):
        return None
    config = layer.config
    is_last = config.get("data_format") != "channels_first"
    sizes, filters = given[1:-1] if is_last else given[2:], config.get("filters")
    steps: list[Any] = [config.get(key) for key in ("kernel_size", "strides", "dilation_rate")]
    if not (_are_sizes([filters], 1) and all(_are_sizes(own, len(sizes)) for own in steps)):
        return None
    is_padded = config.get("padding") != "valid"
    results = [
        None if size is None else -(-(size - (0 if is_padded else (kernel - 1) * dilation)) // stride)
        for size, kernel, stride, dilation in zip(sizes, *steps, strict=True)
    ]
    if not _are_sizes([size for size in results if size is not None], None):
        return None
    return (given[0], *results, filters) if is_last else (given[0], filters, *results)


def _are_sizes(value: Any, count: int | None) -> bool:
    is_list = isinstance(value, list) and count in (None, len(value))
    return is_list and all(type(size) is int and 0 < size < 2**31 for size in value)
