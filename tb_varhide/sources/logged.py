"""The graphs that a run logged, whether they come from event files or from TensorBoard's data provider."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.sources.binary import parse_binary
from tb_varhide.sources.entries import GRAPH_NAME, keras_reader, layer_entry, op_entry, uniquely_named
from tb_varhide.sources.messages import Warn, errors_at
from tb_varhide.sources.meta_graph import meta_graph_entries
from tb_varhide.sources.model import GraphEntry

# All but META_GRAPH are the plugin names under which TensorBoard files the data.
RUN_GRAPH = "graphs"
META_GRAPH = "meta_graph"
KERAS_MODEL = "graph_keras_model"
SUMMARY_KINDS = ("graph_run_metadata", "graph_run_metadata_graph", KERAS_MODEL)


@dataclass(frozen=True)
class LoggedGraph:
    kind: str
    data: bytes
    place: str  # for messages
    tag: str | None = None
    step: int = 0


def run_entries(run: str, logged: Iterable[LoggedGraph], problems: list[str], warn: Warn) -> list[GraphEntry]:
    """A run's graphs, the default first.

    `problems` is where `logged` reports what it could not read. They become warnings if any graph is left.
    """
    collector = _Collector()
    for item in logged:
        try:
            with errors_at(item.place):
                collector.add(item)
        except VarhideError as error:
            problems.append(str(error))
    if problems and not collector.entries:
        raise VarhideError(problems[0])
    for problem in problems:
        warn(problem)
    entries = [replace(entry, run=run) for entry in uniquely_named(collector.entries)]
    if entries:
        entries.insert(0, entries.pop(_default_index(entries)))
    return entries


def _default_index(entries: list[GraphEntry]) -> int:
    """The largest op graph, else the layer graph; of equals the newest, by its serving signature if any."""
    ranks = [
        (entry.kind == "ops", entry.node_count, entry.signature == "serving_default", index)
        for index, entry in enumerate(entries)
    ]
    return max(ranks)[-1]


class _Collector:
    """Decodes logged graphs in order. Restarts and TensorFlow 1's writer log one graph several times."""

    def __init__(self) -> None:
        self.entries: list[GraphEntry] = []
        self._run_graphs: list[tuple[GraphDef, int]] = []  # each with its index in `entries`
        self._seen: set[tuple[str, str | None, int, int]] = set()
        self._first_steps: dict[str, int] = {}

    def add(self, item: LoggedGraph) -> None:
        identity = (item.kind, item.tag, len(item.data), hash(item.data))
        if identity in self._seen:
            return
        self._seen.add(identity)
        if item.kind == RUN_GRAPH:
            graph_def = parse_binary(item.data, GraphDef)
            self._add_run_graph(graph_def, [op_entry(graph_def, item.place)])
        elif item.kind == META_GRAPH:
            meta_graph = parse_binary(item.data, MetaGraphDef)
            self._add_run_graph(meta_graph.graph_def, meta_graph_entries(meta_graph, item.place), True)
        elif item.kind == KERAS_MODEL:
            self.entries.append(replace(layer_entry(keras_reader().from_json(item.data)), tag=item.tag))
        else:
            self._add_trace(item)

    def _add_run_graph(self, graph_def: GraphDef, entries: list[GraphEntry], has_facts: bool = False) -> None:
        if not graph_def.node:
            return
        *signatures, whole = entries
        whole = replace(whole, name=GRAPH_NAME)
        for position, (earlier, index) in enumerate(self._run_graphs):
            if len(earlier.node) == len(graph_def.node) and earlier == graph_def:
                if has_facts:
                    self._run_graphs[position], self.entries[index] = (graph_def, index), whole
                break
        else:
            self._run_graphs.append((graph_def, len(self.entries)))
            self.entries.append(whole)
        self.entries += signatures

    def _add_trace(self, item: LoggedGraph) -> None:
        functions = parse_binary(item.data, RunMetadata).function_graphs
        graphs = [function.pre_optimization_graph for function in functions]
        graphs = [graph for graph in graphs if graph.node]
        name = item.tag or "trace"
        if self._first_steps.setdefault(name, item.step) != item.step:
            name = f"{name}@{item.step}"
        for number, graph in enumerate(graphs, 1):
            numbered = f"{name}/{number}" if len(graphs) > 1 else name
            self.entries.append(replace(op_entry(graph, item.place), name=numbered, tag=item.tag))
