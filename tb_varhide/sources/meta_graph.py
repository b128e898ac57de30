"""The graphs that a MetaGraphDef or a SavedModel offers: one for each signature, and the whole graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef, TensorInfo

from tb_varhide.sources.entries import op_entry, uniquely_named
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.variables import stored_facts

_WHOLE_GRAPH = "whole graph"
_INIT_SIGNATURE = "__saved_model_init_op"


def meta_graph_entries(meta_graph: MetaGraphDef, place: str) -> list[GraphEntry]:
    entry = partial(op_entry, meta_graph.graph_def, place, partial(stored_facts, meta_graph))
    entries = []
    for name in sorted(meta_graph.signature_def, key=_serving_first):
        infos = meta_graph.signature_def[name].outputs
        outputs = tuple(dict.fromkeys(tensor for key in sorted(infos) for tensor in _tensors(infos[key])))
        if outputs and name != _INIT_SIGNATURE:
            entries.append(replace(entry(outputs), name=name, signature=name))
    return uniquely_named([*entries, replace(entry(), name=_WHOLE_GRAPH)]) if entries else [entry()]


def saved_model_entries(saved_model: Any, place: str) -> list[GraphEntry]:
    meta_graphs = [meta_graph for meta_graph in saved_model.meta_graphs if meta_graph.graph_def.node]
    meta_graphs.sort(key=lambda meta_graph: "serve" not in meta_graph.meta_info_def.tags)
    entries = []
    for meta_graph in meta_graphs:
        tag = ",".join(sorted(meta_graph.meta_info_def.tags))
        prefix = f"{tag}/" if tag and len(meta_graphs) > 1 else ""
        for entry in meta_graph_entries(meta_graph, place):
            entries.append(replace(entry, name=prefix + entry.name, tag=tag or None))
    return uniquely_named(entries)


def _serving_first(signature: str) -> tuple[bool, bool, bool, str]:
    return signature != "serving_default", not signature.startswith("serv"), signature[:2] == "__", signature


def _tensors(info: TensorInfo) -> Iterator[str]:
    sparse = info.coo_sparse
    names = (info.name, sparse.values_tensor_name, sparse.indices_tensor_name, sparse.dense_shape_tensor_name)
    yield from filter(None, names)
    for component in info.composite_tensor.components:
        yield from _tensors(component)
