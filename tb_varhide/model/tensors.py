"""What a node's attrs say about the tensors that it makes."""

from __future__ import annotations

import re
from functools import cache

from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.node_def_pb2 import NodeDef
from tensorboard.compat.proto.tensor_shape_pb2 import TensorShapeProto

Shape = tuple[int, ...]  # -1 for an unknown size

_DTYPE_NAMES = {"float": "float32", "double": "float64", "half": "float16"}
_REF_OFFSET = 100


def shape_of(proto: TensorShapeProto) -> Shape | None:
    return None if proto.unknown_rank else tuple([dim.size for dim in proto.dim])


def declared_shape(node: NodeDef) -> Shape | None:
    return shape_of(node.attr["shape"].shape) if "shape" in node.attr else None


def output_shapes(node: NodeDef) -> list[Shape | None]:
    if "_output_shapes" in node.attr:
        return [shape_of(shape) for shape in node.attr["_output_shapes"].list.shape]
    if node.op == "Const" and "value" in node.attr:
        return [shape_of(node.attr["value"].tensor.tensor_shape)]
    return [declared_shape(node)] if node.op == "Placeholder" else []


def output_shape(node: NodeDef, port: int = 0) -> Shape | None:
    shapes = output_shapes(node)
    return shapes[port] if 0 <= port < len(shapes) else None


def format_shape(shape: Shape) -> str:
    return "x".join("?" if size < 0 else str(size) for size in shape) or "scalar"


@cache
def dtype_name(number: int) -> str:
    if number not in types_pb2.DataType.values():
        return f"dtype {number}"
    name: str = types_pb2.DataType.Name(number % _REF_OFFSET).removeprefix("DT_").lower()
    return _DTYPE_NAMES.get(name, name)


def dtype_number(name: str) -> int:
    """Zero for a dtype that TensorFlow lacks."""
    spelled = next((own for own, usual in _DTYPE_NAMES.items() if usual == name), name)
    return int(getattr(types_pb2, f"DT_{spelled.upper()}", 0))


def dtype_of(node: NodeDef) -> str | None:
    for key in ("dtype", "T"):
        if key in node.attr and node.attr[key].type:
            return dtype_name(node.attr[key].type)
    return None


def item_size(node: NodeDef) -> int:
    """The bytes of one element of its result. Four where it states no dtype."""
    dtype = dtype_name(node.attr["DstT"].type) if "DstT" in node.attr else dtype_of(node) or "float32"
    bits = re.search(r"\d+", dtype)
    return max(1, int(bits[0]) // 8) if bits else 1


def text_attr(node: NodeDef, key: str) -> str:
    # Indexing a proto map adds the key, so every read must look first.
    return str(node.attr[key].s.decode(errors="replace")) if key in node.attr else ""
