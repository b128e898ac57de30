"""The graphs that a run logged, whether they come from event files or from TensorBoard's data provider."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.sources.binary import parse_binary
from tb_varhide.sources.entries import GRAPH_NAME, keras_reader, layer_entry, op_entry, uniquely_named
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.messages import Warn, errors_at
from tb_varhide.sources.meta_graph import meta_graph_entries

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
    return [replace(entry, run=run) for entry in collector.default_first()]


class _Collector:
    """Decodes logged graphs in order. Restarts and TensorFlow 1's writer log one graph several times."""

    def __init__(self) -> None:
        self.entries: list[GraphEntry] = []
        self._run_graphs: dict[int, GraphDef] = {}  # by index in `entries`
        self._decoded: dict[tuple[str, str | None, int, int], list[int]] = {}
        self._last_logged: dict[int, int] = {}
        self._clock = count()
        self._first_steps: dict[str, int] = {}

    def add(self, item: LoggedGraph) -> None:
        identity = (item.kind, item.tag, len(item.data), hash(item.data))
        if identity not in self._decoded:
            self._decoded[identity] = self._decode(item)
        self._last_logged |= dict.fromkeys(self._decoded[identity], next(self._clock))

    def default_first(self) -> list[GraphEntry]:
        """The default is the largest op graph, else the layer graph; of equals, the one logged last."""
        entries = uniquely_named(self.entries)

        def rank(index: int) -> tuple[bool, int, int, bool]:
            entry = entries[index]
            size = entry.node_count if entry.kind == "ops" else 0
            return entry.kind == "ops", size, self._last_logged[index], entry.signature is not None

        if entries:
            entries.insert(0, entries.pop(max(range(len(entries)), key=rank)))
        return entries

    def _decode(self, item: LoggedGraph) -> list[int]:
        """The indices of the item's entries."""
        if item.kind == RUN_GRAPH:
            graph_def = parse_binary(item.data, GraphDef)
            return self._add_run_graph(graph_def, op_entry(graph_def, item.place), has_facts=False)
        if item.kind == META_GRAPH:
            meta_graph = parse_binary(item.data, MetaGraphDef)
            *signatures, whole = meta_graph_entries(meta_graph, item.place)
            return self._add_run_graph(meta_graph.graph_def, whole, has_facts=True) + self._append(signatures)
        if item.kind == KERAS_MODEL:
            return self._append([replace(layer_entry(keras_reader().from_json(item.data)), tag=item.tag)])
        return self._append(self._trace_entries(item))

    def _append(self, entries: Iterable[GraphEntry]) -> list[int]:
        start = len(self.entries)
        self.entries += [entry for entry in entries if entry.node_count]
        return list(range(start, len(self.entries)))

    def _add_run_graph(self, graph_def: GraphDef, entry: GraphEntry, *, has_facts: bool) -> list[int]:
        entry = replace(entry, name=GRAPH_NAME)
        for index, earlier in self._run_graphs.items():
            if len(earlier.node) == len(graph_def.node) and earlier == graph_def:
                if has_facts:
                    self._run_graphs[index], self.entries[index] = graph_def, entry
                return [index]
        indices = self._append([entry])
        self._run_graphs |= dict.fromkeys(indices, graph_def)
        return indices

    def _trace_entries(self, item: LoggedGraph) -> Iterator[GraphEntry]:
        functions = parse_binary(item.data, RunMetadata).function_graphs
        graphs = [function.pre_optimization_graph for function in functions]
        graphs = [graph for graph in graphs if graph.node]
        name = item.tag or "trace"
        if self._first_steps.setdefault(name, item.step) != item.step:
            name = f"{name}@{item.step}"
        for number, graph in enumerate(graphs, 1):
            numbered = f"{name}/{number}" if len(graphs) > 1 else name
            yield replace(op_entry(graph, item.place), name=numbered, tag=item.tag)
