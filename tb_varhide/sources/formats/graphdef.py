"""A GraphDef, binary or text."""

from __future__ import annotations

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.sources.entries import op_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "graphdef"


def recognizes(content: Content) -> bool:
    return content.message_type is GraphDef


def read(content: Content) -> list[GraphEntry]:
    return [op_entry(content.message(GraphDef), content.name, may_be_annotated=content.may_be_annotated)]
