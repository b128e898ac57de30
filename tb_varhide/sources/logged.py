"""The graphs that a run logged, whether they come from event files or from TensorBoard's data provider."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.pytorch.logs.log import logged_class
from tb_varhide.frameworks.tensorflow.traces import is_eager_stub, takes_variables
from tb_varhide.model.stored import ATTR_PREFIX
from tb_varhide.sources.binary import parse_binary
from tb_varhide.sources.entries import GRAPH_NAME, keras_reader, model_entry, op_entry, uniquely_named
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.messages import Warn, errors_at
from tb_varhide.sources.meta_graph import meta_graph_entries
from tb_varhide.wording import printable

# All but META_GRAPH are the plugin names under which TensorBoard files the data.
RUN_GRAPH = "graphs"
META_GRAPH = "meta_graph"
KERAS_MODEL = "graph_keras_model"
SUMMARY_KINDS = ("graph_run_metadata", "graph_run_metadata_graph", KERAS_MODEL)

# `log_model` and the callback of TensorFlow 2.1 write a model's layer graph right after its op graph.
_COMPANION_SECONDS = 1.0

_ONLY_STUBS = (
    "the trace holds only single ops that ran eagerly; "
    "between trace_on() and trace_export(), call a tf.function that has not run before"
)


@dataclass(frozen=True)
class LoggedGraph:
    kind: str
    data: bytes
    place: str  # for messages
    tag: str | None = None
    step: int = 0
    wall_time: float = 0.0  # 0 if the event does not say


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
    entries = uniquely_named(collector.entries)
    if problems and not entries:
        raise VarhideError(problems[0])
    for problem in problems:
        warn(problem)
    if entries:
        history = sorted(collector.history, key=lambda logging: logging.wall_time)
        if history[-1].is_stub:
            warn(printable(f"{history[-1].place}: {_ONLY_STUBS}"))
        entries.insert(0, entries.pop(_default(history, entries)))
    return [replace(entry, run=run) for entry in entries]


class _Logging(NamedTuple):
    """One time that something was logged."""

    entry: int  # the index of the graph that stands for it
    is_stub: bool = False
    place: str = ""
    wall_time: float = 0.0


def _default(history: list[_Logging], entries: list[GraphEntry]) -> int:
    """The model that was logged last, as its op graph if it has one."""
    *earlier, last = [logging for logging in history if not logging.is_stub] or history
    if earlier and (entries[earlier[-1].entry].kind, entries[last.entry].kind) == ("ops", "layers"):
        is_companion = last.wall_time - earlier[-1].wall_time <= _COMPANION_SECONDS
        return earlier[-1].entry if is_companion else last.entry
    return last.entry


class _Collector:
    """Decodes logged graphs in order. Restarts and TensorFlow 1's writer log one graph several times."""

    def __init__(self) -> None:
        self.entries: list[GraphEntry] = []
        self.history: list[_Logging] = []
        self._decoded: dict[tuple[str, str | None, int, int], _Logging | None] = {}
        self._run_graphs = _RunGraphs()
        self._first_steps: dict[str, int] = {}
        self._latest_time = 0.0

    def add(self, item: LoggedGraph) -> None:
        identity = (item.kind, item.tag, len(item.data), hash(item.data))
        if identity not in self._decoded:
            self._decoded[identity] = self._decode(item)
        self._latest_time = max(self._latest_time, item.wall_time)
        if logging := self._decoded[identity]:
            time = item.wall_time or self._latest_time
            self.history.append(logging._replace(place=item.place, wall_time=time))

    def _decode(self, item: LoggedGraph) -> _Logging | None:
        """None if the item holds no node."""
        if item.kind == RUN_GRAPH:
            graph_def = parse_binary(item.data, GraphDef)
            entry = op_entry(graph_def, item.place, may_be_annotated=ATTR_PREFIX.encode() in item.data)
            return self._add_run_graph(graph_def, entry, has_facts=False)
        if item.kind == META_GRAPH:
            meta_graph = parse_binary(item.data, MetaGraphDef)
            *signatures, whole = meta_graph_entries(meta_graph, item.place)
            as_whole = self._add_run_graph(meta_graph.graph_def, whole, has_facts=True)
            return self._append(signatures) or as_whole
        if item.kind == KERAS_MODEL:
            return self._append([replace(model_entry(keras_reader().from_json(item.data)), tag=item.tag)])
        return self._add_trace(item)

    def _append(self, entries: Iterable[GraphEntry]) -> _Logging | None:
        """The first stands for them all."""
        start = len(self.entries)
        self.entries += [entry for entry in entries if entry.node_count]
        return _Logging(start) if start < len(self.entries) else None

    def _add_run_graph(self, graph_def: GraphDef, entry: GraphEntry, *, has_facts: bool) -> _Logging | None:
        if not graph_def.node:
            return None
        entry = replace(entry, name=GRAPH_NAME, model_class=logged_class(graph_def))
        index = self._run_graphs.index(graph_def, if_new=len(self.entries))
        if index == len(self.entries):
            self.entries.append(entry)
        elif has_facts:
            self.entries[index] = entry
        return _Logging(index)

    def _add_trace(self, item: LoggedGraph) -> _Logging | None:
        functions = parse_binary(item.data, RunMetadata).function_graphs
        graphs = [function.pre_optimization_graph for function in functions]
        graphs = [graph for graph in graphs if graph.node]
        name = item.tag or "trace"
        if self._first_steps.setdefault(name, item.step) != item.step:
            name = f"{name}@{item.step}"
        if not graphs:
            return None
        # They come in the order in which they first ran, so leftovers of earlier traces come first.
        is_function, _, index = max(
            (not is_eager_stub(graph), takes_variables(graph), index)
            for index, graph in enumerate(graphs, len(self.entries))
        )
        for number, graph in enumerate(graphs, 1):
            numbered = f"{name}/{number}" if len(graphs) > 1 else name
            self.entries.append(replace(op_entry(graph, item.place), name=numbered, tag=item.tag))
        return _Logging(index, is_stub=not is_function)


class _RunGraphs:
    """Finds equal graphs by a digest. That takes time, so it waits for a second graph of the same size."""

    def __init__(self) -> None:
        self._undigested: dict[int, list[tuple[GraphDef, int]]] = {}
        self._by_digest: dict[bytes, int] = {}

    def index(self, graph_def: GraphDef, if_new: int) -> int:
        size = len(graph_def.node)
        if size not in self._undigested:
            self._undigested[size] = [(graph_def, if_new)]
            return if_new
        self._by_digest |= {_digest(first): index for first, index in self._undigested[size]}
        self._undigested[size] = []
        return self._by_digest.setdefault(_digest(graph_def), if_new)


def _digest(graph_def: GraphDef) -> bytes:
    return hashlib.sha256(graph_def.SerializeToString(deterministic=True)).digest()
