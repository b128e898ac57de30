"""Weights alone: a `.safetensors` file, or what `torch.save` wrote."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.frameworks.checkpoints.graph import checkpoint_graph
from tb_varhide.frameworks.checkpoints.safetensors import has_header
from tb_varhide.sources.checkpoints import CheckpointReader, is_torch_file, shard_note
from tb_varhide.sources.entries import model_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats.content import Content

NAME = "checkpoint"


def recognizes(content: Content) -> bool:
    return has_header(content.head) or is_torch_file(content.stream)


def read(content: Content) -> list[GraphEntry]:
    checkpoint = CheckpointReader(may_import=content.may_import).file(content.stream, content.path)
    notes = [*checkpoint.notes, *shard_note(content.name)]
    return [model_entry(checkpoint_graph(replace(checkpoint, notes=notes)))]
