"""A `saved_model.pb` or `saved_model.pbtxt`."""

from __future__ import annotations

from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content
from tb_varhide.sources.meta_graph import saved_model_entries
from tb_varhide.sources.protos import SavedModel

NAME = "savedmodel"


def recognizes(content: Content) -> bool:
    return content.message_type is SavedModel


def read(content: Content) -> list[GraphEntry]:
    return saved_model_entries(content.message(SavedModel), content.name)
