"""Making the entries that a source lists."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from types import ModuleType

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.model.facts import attached_facts
from tb_varhide.model.stored import ModelGraph, VariableFacts
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.messages import errors_at
from tb_varhide.sources.source import ONLY_RUN

GRAPH_NAME = "graph"


def op_entry(
    graph_def: GraphDef,
    place: str,
    stored_facts: Callable[[], Mapping[str, VariableFacts]] = dict,
    outputs: tuple[str, ...] = (),
    *,
    may_be_annotated: bool = True,
) -> GraphEntry:
    def load() -> ModelGraph:
        with errors_at(place):
            variables = {**stored_facts(), **(attached_facts(graph_def) if may_be_annotated else {})}
        return ModelGraph(graph_def, variables=variables, outputs=outputs, may_be_annotated=may_be_annotated)

    return GraphEntry(ONLY_RUN, GRAPH_NAME, "ops", len(graph_def.node), load)


def keras_reader() -> ModuleType:
    """Imported on first use: it brings in networkx, which takes longer than reading most graphs."""
    from tb_varhide.frameworks.keras import files

    return files


def model_entry(model: ModelGraph) -> GraphEntry:
    name = GRAPH_NAME if model.kind == "ops" else model.kind
    return GraphEntry(ONLY_RUN, name, model.kind, len(model.graph_def.node), lambda: model)


def uniquely_named(entries: Iterable[GraphEntry]) -> list[GraphEntry]:
    """Number the later holders of a name, so that adding an entry renames none before it."""
    named: dict[str, GraphEntry] = {}
    last_number: dict[str, int] = {}
    for entry in entries:
        name = entry.name
        while name in named:
            last_number[entry.name] = last_number.get(entry.name, 1) + 1
            name = f"{entry.name}-{last_number[entry.name]}"
        named[name] = replace(entry, name=name)
    return list(named.values())
