"""Attr values as short text. A large constant is described, never spelled out."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from tensorboard.compat.proto.node_def_pb2 import NodeDef
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from tb_varhide.model.tensors import dtype_name, format_shape, shape_of

_CHIP_VALUES = 4
_CHIP_LENGTH = 24
_DETAIL_VALUES = 32
_DETAIL_LENGTH = 2_000
_VALUE_FIELDS = ("float_val", "double_val", "int_val", "int64_val", "bool_val", "string_val")
_PLAIN_DTYPES = ("float32", "float64", "int32", "int64", "int8", "uint8", "bool")


def constant_text(node: NodeDef) -> str:
    if "value" not in node.attr:
        return "constant"
    tensor = node.attr["value"].tensor
    text = _values_text(tensor, _CHIP_VALUES)
    return text if text and len(text) <= _CHIP_LENGTH else _described(tensor)


def few_integers(node: NodeDef) -> list[int]:
    """Empty unless the node is a small constant of them."""
    values = _values(node.attr["value"].tensor, _DETAIL_VALUES) if "value" in node.attr else None
    return [value for value in values or () if isinstance(value, int)]


def attr_text(value: AttrValue) -> str:
    kind = value.WhichOneof("value")
    if kind == "list":
        items = [
            (field.name, item)
            for field, some in value.list.ListFields()
            for item in some[: _DETAIL_VALUES + 1]
        ]
        texts = [_item(name, item) for name, item in items[:_DETAIL_VALUES]]
        text = f"[{', '.join(texts + ['…'] * (len(items) > _DETAIL_VALUES))}]"
    else:
        text = _item(kind, getattr(value, kind)) if kind else ""
    return text if len(text) <= _DETAIL_LENGTH else text[:_DETAIL_LENGTH] + "…"


def _item(kind: str, item: Any) -> str:
    if kind == "type":
        return dtype_name(item)
    if kind == "shape":
        shape = shape_of(item)
        return "unknown" if shape is None else format_shape(shape)
    if kind == "tensor":
        values = _values_text(item, _DETAIL_VALUES)
        return f"{_described(item)}: {values}" if values else _described(item)
    return str(item.name) if kind == "func" else _scalar(item)


def _scalar(value: object) -> str:
    if isinstance(value, bytes):
        return value[: _DETAIL_LENGTH + 1].decode(errors="replace")
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _described(tensor: TensorProto) -> str:
    return f"{dtype_name(tensor.dtype)} {format_shape(shape_of(tensor.tensor_shape) or ())}"


def _values_text(tensor: TensorProto, most: int) -> str:
    if (values := _values(tensor, most)) is None:
        return ""
    text = ", ".join(map(_scalar, values))
    return f"[{text}]" if shape_of(tensor.tensor_shape) else text


def _values(tensor: TensorProto, most: int) -> list[Any] | None:
    """None if there are more than `most`, or they are of an unusual type."""
    shape, dtype = shape_of(tensor.tensor_shape) or (), dtype_name(tensor.dtype)
    size = math.prod(shape)
    if not 0 <= size <= most:
        return None
    values = [value for field in _VALUE_FIELDS for value in getattr(tensor, field)[:most]]
    if dtype in _PLAIN_DTYPES and len(tensor.tensor_content) == size * np.dtype(dtype).itemsize > 0:
        values = np.frombuffer(tensor.tensor_content, dtype).tolist()
    if size and not values:
        return None
    return (values + values[-1:] * size)[:size]  # the last value repeats
