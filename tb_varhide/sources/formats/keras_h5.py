"""A whole Keras model in an `.h5` file."""

from __future__ import annotations

from tb_varhide.sources.entries import keras_reader, layer_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "keras-h5"


def recognizes(content: Content) -> bool:
    return content.head.startswith(b"\x89HDF\r\n\x1a\n")


def read(content: Content) -> list[GraphEntry]:
    return [layer_entry(keras_reader().from_h5(content.stream))]
