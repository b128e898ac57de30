"""The text of a Keras model's `to_json()`."""

from __future__ import annotations

import re

from tb_varhide.sources.entries import keras_reader, model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "keras-json"

_START = re.compile(r"\s*[{\[]")


def recognizes(content: Content) -> bool:
    return not content.foreign and content.is_text and bool(_START.match(content.text))


def read(content: Content) -> list[GraphEntry]:
    return [model_entry(keras_reader().from_json(content.text))]
