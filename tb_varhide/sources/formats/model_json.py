"""The JSON files of a model's folder: a transformers config, or an index of shards."""

from __future__ import annotations

from tb_varhide.errors import VarhideError
from tb_varhide.sources.checkpoints import CheckpointReader, is_transformers_config, json_object, shards_of
from tb_varhide.sources.entries import model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "model-json"


def recognizes(content: Content) -> bool:
    if content.foreign or not content.is_text or not content.text[:100].lstrip().startswith("{"):
        return False
    # A Keras model's JSON may be huge, and so is parsed only if it has one of the words.
    document = (
        json_object(content.text) if '"model_type"' in content.text or '"weight_map"' in content.text else {}
    )
    return is_transformers_config(document) or "weight_map" in document


def read(content: Content) -> list[GraphEntry]:
    document, reader = json_object(content.text), CheckpointReader(may_import=content.may_import)
    if is_transformers_config(document):
        return [model_entry(reader.graph([], document))]
    if "weight_map" not in document:
        raise VarhideError("it is neither a transformers config nor an index of shards")
    if content.path is None:
        raise VarhideError("it is an index of shards; give the folder that holds them")
    return [model_entry(reader.graph(shards_of(document, content.path.parent)))]
