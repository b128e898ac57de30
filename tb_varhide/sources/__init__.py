"""Files, bytes and TensorBoard's data provider in; named graphs out."""

from tb_varhide.model.stored import ModelGraph, VariableFacts
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats import FORMATS
from tb_varhide.sources.opening import open_bytes, open_source
from tb_varhide.sources.source import Source

__all__ = ["FORMATS", "GraphEntry", "ModelGraph", "Source", "VariableFacts", "open_bytes", "open_source"]
