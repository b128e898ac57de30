"""The `keras_metadata.pb` of a Keras 2 SavedModel."""

from __future__ import annotations

from tb_varhide.sources.entries import keras_reader, model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "keras-metadata"


def recognizes(content: Content) -> bool:
    return not content.foreign and keras_reader().is_metadata(content.data)


def read(content: Content) -> list[GraphEntry]:
    return [model_entry(keras_reader().from_metadata(content.data))]
