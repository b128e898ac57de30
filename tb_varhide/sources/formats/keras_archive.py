"""A `.keras` file."""

from __future__ import annotations

from tb_varhide.errors import VarhideError
from tb_varhide.sources import foreign
from tb_varhide.sources.entries import keras_reader, model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "keras"


def recognizes(content: Content) -> bool:
    return content.head.startswith(foreign.ZIP_MAGIC)


def read(content: Content) -> list[GraphEntry]:
    if advice := foreign.by_zip_members(content.stream):
        raise VarhideError(advice)
    return [model_entry(keras_reader().from_archive(content.stream))]
