"""The JSON files of a model's folder: a transformers config, or an index of shards."""

from __future__ import annotations

from tb_varhide.errors import VarhideError
from tb_varhide.sources.checkpoints import (
    CONFIG,
    CheckpointReader,
    is_transformers_config,
    json_object,
    shards_of,
)
from tb_varhide.sources.entries import model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "model-json"


def recognizes(content: Content) -> bool:
    if content.foreign or not content.is_text or not content.text[:100].lstrip().startswith("{"):
        return False
    if '"class_name"' in content.text:  # as in a Keras model's, which may be too large to parse twice
        return '"model_type"' in content.text and is_transformers_config(json_object(content.text))
    return content.name.endswith(CONFIG) or any(
        key in content.text for key in ('"model_type"', '"weight_map"')
    )


def read(content: Content) -> list[GraphEntry]:
    document, reader = json_object(content.text), CheckpointReader(may_import=content.may_import)
    if not document:
        raise VarhideError("it is empty, or its JSON is cut off or damaged")
    if is_transformers_config(document):
        return [model_entry(reader.graph([], document))]
    if "weight_map" not in document:
        raise VarhideError(
            "it is no Keras model, transformers config or index of shards; give the weights' file"
        )
    if content.path is None:
        raise VarhideError("it is an index of shards; give the folder that holds them")
    return [model_entry(reader.graph(shards_of(document, content.path.parent)))]
