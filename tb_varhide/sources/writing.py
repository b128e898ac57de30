"""A graph as text that can be read again."""

from __future__ import annotations

import warnings
from collections.abc import Iterator

from google.protobuf import text_format
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.model.binary_form import check_node_count, serialized
from tb_varhide.sources import text
from tb_varhide.sources.messages import Warn
from tb_varhide.sources.protos import is_repeated

_NOT_IN_OCTAL = bytes(range(32, 127)) + b"\t\n\r"
_SHORTEST_VALUE_LINE = len("        int_val: 0\n")


def graph_text(graph_def: GraphDef, *, warn: Warn = warnings.warn) -> bytes:
    """The graph as ASCII text. What text cannot hold is a warning."""
    check_node_count(graph_def)
    # Printing gigabytes takes minutes, so the constants are measured first.
    _check_text_size(sum(map(_least_text_size, _constants(graph_def))))
    printed = text_format.MessageToString(graph_def, as_utf8=False)
    _check_text_size(len(printed))
    known = GraphDef()
    known.CopyFrom(graph_def)
    known.DiscardUnknownFields()
    if known.ByteSize() < graph_def.ByteSize():
        warn("text cannot hold fields that this TensorBoard does not know; write a binary file to keep them")
    if ": nan\n" in printed and serialized(text.parse(printed, GraphDef, warn)) != serialized(known):
        warn("text cannot hold the sign or payload of a NaN; write a binary file to keep it")
    return printed.encode("ascii")


def _check_text_size(size: int) -> None:
    if size > limits.MAX_BYTES:
        raise VarhideError(
            f"as text the graph would be larger than the limit of {limits.MAX_BYTES:,} bytes, "
            "and could not be read again; write a .pb file"
        )


def _constants(graph_def: GraphDef) -> Iterator[TensorProto]:
    for nodes in (graph_def.node, *(function.node_def for function in graph_def.library.function)):
        yield from (node.attr["value"].tensor for node in nodes if "value" in node.attr)


def _least_text_size(tensor: TensorProto) -> int:
    content = tensor.tensor_content
    values = sum(len(value) for field, value in tensor.ListFields() if is_repeated(field))
    return len(content) + 3 * len(content.translate(None, _NOT_IN_OCTAL)) + values * _SHORTEST_VALUE_LINE
