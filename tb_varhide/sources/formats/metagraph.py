"""A MetaGraphDef, such as a checkpoint's `.meta` file."""

from __future__ import annotations

from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content
from tb_varhide.sources.meta_graph import meta_graph_entries

NAME = "metagraph"


def recognizes(content: Content) -> bool:
    return content.message_type is MetaGraphDef


def read(content: Content) -> list[GraphEntry]:
    return meta_graph_entries(content.message(MetaGraphDef), content.name)
