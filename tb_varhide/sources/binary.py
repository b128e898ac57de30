"""Binary protos. They do not name their type and often parse as the wrong one, so guesses are checked."""

from __future__ import annotations

from itertools import islice
from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.sources import wire
from tb_varhide.sources.protos import SavedModel, graphs_in

_NODES_SAMPLED = 1_000
_GRAPH_STARTS = (b"\x0a", b"\x12", b"\x08\x01\x12")  # field 1, field 2, a SavedModel's version


def parse_any(data: bytes) -> Any | None:
    """`data` as the first message under which it has a node with a name and an op."""
    for message_type in _candidates(data):
        message = _parsed(data, message_type)
        nodes = () if message is None else (node for graph in graphs_in(message) for node in graph.node)
        if any(node.name and node.op and node.op.isprintable() for node in nodes):
            return message
    return None


def parse_binary(data: bytes, message_type: Any) -> Any:
    message = _parsed(data, message_type)
    if message is None:
        raise VarhideError(f"not a valid {message_type.DESCRIPTOR.name}: it is {_fault(data)}")
    return message


def why_not(data: bytes) -> str:
    """The end of a sentence which says that `parse_any` found no graph in `data`."""
    if data.startswith(_GRAPH_STARTS):
        return f", or it is one that is {_fault(data)}"
    return f"; it starts with {data[:12]!r}"


def _candidates(data: bytes) -> list[Any]:
    """The likeliest first, since protobuf 3 complains on standard error about a wrong guess."""
    keys = [(field.number, field.wire_type) for field in islice(wire.fields(data), 2)]
    if keys[:1] == [(1, wire.VARINT)]:
        return [SavedModel]
    if keys == [(1, wire.DELIMITED), (2, wire.DELIMITED)]:
        return [MetaGraphDef, GraphDef]
    return [GraphDef, MetaGraphDef, SavedModel] if keys else []


def _fault(data: bytes) -> str:
    if any(field.end > len(data) for field in wire.fields(data)):
        return f"cut off at byte {len(data)}"
    return f"damaged, or nested more than {limits.MAX_NESTING} deep"


def _parsed(data: bytes, message_type: Any) -> Any | None:
    if message_type is GraphDef and _has_too_many_nodes(data):
        raise VarhideError(f"the graph has more nodes than the limit of {limits.MAX_NODES:,}")
    message = message_type()
    try:
        # Protobuf 3 stops at a stray end tag, and gives what it has read until then.
        return message if message.MergeFromString(data) == len(data) else None
    except (DecodeError, UnicodeDecodeError, RecursionError) as error:
        if "alloc" in str(error).lower():
            raise MemoryError from None
        return None


def _has_too_many_nodes(data: bytes) -> bool:
    """A node of a few bytes takes a hundred once parsed, so a file of tiny nodes is counted first."""
    ends = (field.end for field in wire.fields(data) if field.number == GraphDef.NODE_FIELD_NUMBER)
    sample = list(islice(ends, _NODES_SAMPLED))
    if len(sample) < _NODES_SAMPLED or len(data) / sample[-1] * _NODES_SAMPLED < limits.MAX_NODES:
        return False
    return any(islice(ends, limits.MAX_NODES - _NODES_SAMPLED, None))
