"""Protos as bytes. What would be refused on reading is refused here, before it is written."""

from __future__ import annotations

from contextlib import suppress

from google.protobuf.message import EncodeError, Message
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError


def graph_bytes(graph_def: GraphDef) -> bytes:
    check_node_count(graph_def)
    return serialized(graph_def)


def serialized(message: Message) -> bytes:
    with suppress(EncodeError, ValueError):  # how protobuf's implementations refuse 2 GiB, where they do
        data = message.SerializeToString(deterministic=True)
        if len(data) <= limits.MAX_BYTES:
            return data
    raise VarhideError(f"the output would be larger than the limit of {limits.MAX_BYTES:,} bytes")


def check_node_count(graph_def: GraphDef) -> None:
    if len(graph_def.node) > limits.MAX_NODES:
        raise VarhideError(f"the output would have more nodes than the limit of {limits.MAX_NODES:,}")
