"""A Keras model, or its weights alone, in an `.h5` file."""

from __future__ import annotations

from tb_varhide.sources import foreign
from tb_varhide.sources.entries import keras_reader, model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "keras-h5"


def recognizes(content: Content) -> bool:
    return content.head.startswith(foreign.HDF5_MAGIC)


def read(content: Content) -> list[GraphEntry]:
    return [model_entry(keras_reader().from_h5(content.stream))]
