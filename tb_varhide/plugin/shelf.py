"""Parsed runs and their analysed graphs, kept by content within a budget of memory."""

from __future__ import annotations

import gc
from collections import OrderedDict
from collections.abc import Callable, Hashable
from contextvars import Context
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Generic, NamedTuple, TypeVar

from cachetools import LRUCache

from tb_varhide import limits
from tb_varhide.analysis import Analysis
from tb_varhide.collector import age_everything, paused_collector
from tb_varhide.errors import NotFoundError
from tb_varhide.interruption import checkpoint
from tb_varhide.plugin.lane import Client, Lane
from tb_varhide.plugin.runs import Reading, Run
from tb_varhide.plugin.sharing import SharingReport
from tb_varhide.report import build_report
from tb_varhide.report.diff import Differences, compare
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import GraphEntry
from tb_varhide.view import Viewer

_T = TypeVar("_T")

# Estimates in bytes of memory.
_PARSED_BYTE = 2
_PARSED_NODE = 400
_ANALYSED_NODE = 800
_COMPARED_NODE = 3 * _ANALYSED_NODE  # two analyses, and their pairing
_SCENE_NODE = 800  # for one setting of the switches, with all of the graph shown
_BYTE_IN_WORK = 5  # copies made while a graph is read, which the allocator is slow to give back
_SMALL_BYTES = 1 << 20
_KEPT_IDENTITIES = 1_000


class AnalysedGraph:
    def __init__(self, name: str, viewer: Viewer, content: str) -> None:
        self.name, self.viewer, self.content = name, viewer, content
        self.lock = Lock()

    @cached_property
    def sharing(self) -> SharingReport:
        return SharingReport(self.viewer)

    @property
    def has_sharing(self) -> bool:
        return "sharing" in vars(self)

    def weight(self) -> int:
        analysed = _ANALYSED_NODE if self.viewer.differences is None else _COMPARED_NODE
        return len(self.viewer.analysis.graph) * (analysed + _SCENE_NODE * self.viewer.kept_scenes)


@dataclass(frozen=True)
class ParsedRun:
    content: str
    size: int | None
    entries: list[GraphEntry]
    warnings: list[str]
    baseline: ParsedRun | None = None  # the run that it is compared with
    graphs: dict[str, AnalysedGraph] = field(default_factory=dict)

    def entry(self, name: str | None) -> GraphEntry | None:
        """No name means the default."""
        return next((entry for entry in self.entries if name in (None, entry.name)), None)

    def analysed(self, name: str | None) -> AnalysedGraph | None:
        entry = self.entry(name)
        return self.graphs.get(entry.name) if entry else None

    def weight(self) -> int:
        nodes = sum(entry.node_count for entry in self.entries)
        analysed = sum(graph.weight() for graph in self.graphs.values())
        return _PARSED_BYTE * (self.size or 0) + _PARSED_NODE * nodes + analysed


class Identity(NamedTuple):
    content: str
    size: int | None


@dataclass(frozen=True)
class Question(Generic[_T]):
    """What a client asks of one graph of a run. The answer must not keep the graph alive."""

    graph: str | None
    answer: Callable[[AnalysedGraph], _T]
    is_quick: Callable[[AnalysedGraph], bool]  # whether the graph holds all that the answer is made from

    def put_to(self, graph: AnalysedGraph) -> _T:
        """In a context without `should_stop`: what a viewer keeps must not be left half made."""
        return Context().run(self.answer, graph)


class _Lanes(NamedTuple):
    working: Lane  # for all that takes time and memory
    answering: Lane  # for quick questions, which so never wait for an analysis


class Shelf:
    """Only the lanes' threads touch a graph. A client who waits holds none, so what is evicted is freed."""

    def __init__(self) -> None:
        self._parsed: OrderedDict[str, ParsedRun] = OrderedDict()  # the least recently used is first
        self._identities: LRUCache[tuple[Hashable, ...], Identity] = LRUCache(_KEPT_IDENTITIES)
        self._unparsed: Reading | None = None  # read to be hashed, and likely to be parsed next
        self._lock = Lock()
        # A small graph never waits for a large one.
        self._small, self._large = _Lanes(Lane(), Lane()), _Lanes(Lane(), Lane())

    def identity(self, run: Run, known: str | None, client: Client) -> Identity:
        """`known` is the content that a client was last told: while the version lasts, no bytes are read."""
        key = (run.name, run.version, run.against)
        with self._lock:
            identity = self._identities.get(key)
        if identity and identity.content == known:
            return identity

        def read() -> Identity:
            self._unparsed = None
            reading = run.read()
            with self._lock:
                self._unparsed = None if reading.content in self._parsed else reading
                found = self._identities[key] = Identity(reading.content, reading.size)
            return found

        return self._small.working.run(("read", *key), read, client)

    def forget_unparsed(self) -> None:
        self._unparsed = None

    def parsed(self, run: Run, identity: Identity, client: Client) -> ParsedRun:
        content, size = identity
        return self._find(content) or self.queue(size, content, lambda: self._parse(run, identity), client)

    def ask(self, run: Run, identity: Identity, question: Question[_T], client: Client) -> _T:
        lanes, key, subject = self._lanes(identity.size), object(), (identity.content, question.graph)
        if answers := lanes.answering.run(key, lambda: self._quick_answer(identity, question), client):
            return answers[0]
        return lanes.working.run(key, lambda: self._work_out(run, identity, question), client, subject)

    def queue(self, size: int | None, key: Hashable, work: Callable[[], _T], client: Client) -> _T:
        """Do work on `size` bytes of graph when its turn has come."""
        return self._lanes(size).working.run(key, work, client)

    def _lanes(self, size: int | None) -> _Lanes:
        return self._small if _is_small(size) else self._large

    def _quick_answer(self, identity: Identity, question: Question[_T]) -> list[_T]:
        """The answer, or nothing if that takes work or the graph is being worked on."""
        parsed = self._find(identity.content)
        graph = parsed.analysed(question.graph) if parsed else None
        if graph is None or not graph.lock.acquire(blocking=False):
            return []
        try:
            return [question.put_to(graph)] if question.is_quick(graph) else []
        finally:
            graph.lock.release()

    def _work_out(self, run: Run, identity: Identity, question: Question[_T]) -> _T:
        graph = self._analyse(run, identity, question.graph)
        with graph.lock:
            if not question.is_quick(graph):
                self._make_room(_SCENE_NODE * len(graph.viewer.analysis.graph), graph.content, graph.name)
            return question.put_to(graph)

    def _parse(self, run: Run, identity: Identity) -> ParsedRun:
        if parsed := self._find(identity.content):
            return parsed
        self._make_room((_PARSED_BYTE + _BYTE_IN_WORK) * (identity.size or 0), identity.content)
        with self._lock:
            reading, self._unparsed = self._unparsed, None
        if reading is None or reading.content != identity.content:
            reading = run.read() if _is_small(identity.size) else self._read_again(run)
        checkpoint()
        return self._keep(_parsed(reading))

    def _read_again(self, run: Run) -> Reading:
        """Reading takes several times a graph's size, so one lane does all of it."""
        return self._small.working.run(
            ("read again", run.name, run.version, run.against), run.read, Client({})
        )

    def _analyse(self, run: Run, identity: Identity, name: str | None) -> AnalysedGraph:
        parsed = self._parse(run, identity)
        entry = parsed.entry(name)
        if entry is None:
            raise NotFoundError(f"run {run.name!r} has no graph" + ("" if name is None else f" {name!r}"))
        if entry.name in parsed.graphs:
            return parsed.graphs[entry.name]
        needed = _ANALYSED_NODE * entry.node_count + _BYTE_IN_WORK * (parsed.size or 0)
        self._make_room(needed, parsed.content)
        checkpoint()
        with paused_collector():
            analysis = analyze_original(entry.load())
            differences = _differences(parsed.baseline, entry.name, analysis) if parsed.baseline else None
            if not _is_small(parsed.size):
                age_everything()  # `_make_room` collects it
        graph = AnalysedGraph(entry.name, Viewer(analysis, differences), parsed.content)
        with self._lock:
            parsed.graphs[entry.name] = graph
        self._keep(parsed)
        return graph

    def _find(self, content: str) -> ParsedRun | None:
        with self._lock:
            if content in self._parsed:
                self._parsed.move_to_end(content)
            return self._parsed.get(content)

    def _keep(self, parsed: ParsedRun) -> ParsedRun:
        with self._lock:
            self._parsed[parsed.content] = parsed
        return parsed

    def _make_room(self, needed: int, content: str, graph: str | None = None) -> None:
        """Evicts before the memory is taken, not after: other runs, and then this run's other graphs."""
        with self._lock:
            has_evicted = self._evict(needed, content, graph)
        if has_evicted:
            gc.collect()  # it counts objects and not bytes, and so would come far too late

    def _evict(self, needed: int, content: str, graph: str | None) -> bool:
        held = left = sum(parsed.weight() for parsed in self._parsed.values())
        for other in [other for other in self._parsed if other != content]:
            if left + needed > limits.CACHE_BYTES:
                left -= self._parsed.pop(other).weight()
        graphs = self._parsed[content].graphs if content in self._parsed else {}
        for other in [other for other in graphs if other != graph]:
            if left + needed > limits.CACHE_BYTES:
                left -= graphs.pop(other).weight()
        return left < held


def _parsed(reading: Reading) -> ParsedRun:
    warnings: list[str] = []
    baseline = _parsed(reading.baseline) if reading.baseline else None
    return ParsedRun(reading.content, reading.size, reading.parse(warnings.append), warnings, baseline)


def _differences(baseline: ParsedRun, name: str, analysis: Analysis) -> Differences:
    """From the baseline's graph of the same name, or else from its default."""
    entry = baseline.entry(name) or baseline.entry(None)
    if entry is None:
        raise NotFoundError("the run to compare with has no graph")
    return Differences(compare(build_report(analyze_original(entry.load())), build_report(analysis)))


def _is_small(size: int | None) -> bool:
    return size is not None and size < _SMALL_BYTES
