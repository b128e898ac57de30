"""Parsed runs and their analysed graphs, kept by content within a budget of memory."""

from __future__ import annotations

import gc
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from tb_varhide import limits
from tb_varhide.collector import age_everything, paused_collector
from tb_varhide.errors import NotFoundError
from tb_varhide.interruption import Abandoned, checkpoint
from tb_varhide.plugin.lane import Client, Lane
from tb_varhide.plugin.runs import Reading, Run
from tb_varhide.plugin.sharing import SharingReport
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import GraphEntry
from tb_varhide.view import Viewer

_T = TypeVar("_T")

# Estimates in bytes of memory. An analysed node's share covers every scene that a viewer keeps.
_PARSED_BYTE = 2
_PARSED_NODE = 500
_ANALYSED_NODE = 2_500
_BYTE_IN_WORK = 5  # copies made while a graph is read, which the allocator is slow to give back
_SMALL_BYTES = 1 << 20
_KEPT_IDENTITIES = 1_000


class AnalysedGraph:
    def __init__(self, name: str, viewer: Viewer, content: str, size: int | None) -> None:
        self.name, self.viewer, self.content, self.size = name, viewer, content, size
        self._lock = Lock()

    @contextmanager
    def turn_of(self, client: Client) -> Iterator[Viewer]:
        """A switch takes a while on a large graph, and those who queue meanwhile may have moved on."""
        with self._lock:
            if client.has_gone():
                raise Abandoned
            yield self.viewer

    @cached_property
    def sharing(self) -> SharingReport:
        return SharingReport(self.viewer)


@dataclass(frozen=True)
class ParsedRun:
    content: str
    size: int | None
    entries: list[GraphEntry]
    warnings: list[str]
    graphs: dict[str, AnalysedGraph] = field(default_factory=dict)

    def entry(self, name: str | None) -> GraphEntry | None:
        """No name means the default."""
        return next((entry for entry in self.entries if name in (None, entry.name)), None)

    def analysed(self, name: str | None) -> AnalysedGraph | None:
        entry = self.entry(name)
        return self.graphs.get(entry.name) if entry else None

    def weight(self) -> int:
        parsed = _PARSED_BYTE * (self.size or 0) + _PARSED_NODE * sum(
            entry.node_count for entry in self.entries
        )
        return parsed + _ANALYSED_NODE * sum(
            len(graph.viewer.analysis.graph) for graph in self.graphs.values()
        )


class _Identity(NamedTuple):
    content: str
    size: int | None


class Shelf:
    """`known` is the content that a client was last told: while the version lasts, no bytes are read."""

    def __init__(self) -> None:
        self._parsed: LRUCache[str, ParsedRun] = LRUCache(limits.CACHE_BYTES, _capped_weight)
        self._identities: LRUCache[tuple[str, str], _Identity] = LRUCache(_KEPT_IDENTITIES)
        self._unparsed: Reading | None = None  # read to be hashed, and likely to be parsed next
        self._lock = Lock()
        # Two lanes, so that a small graph, or one that is analysed already, never waits for a large one.
        self._light, self._heavy = Lane(), Lane()

    def parsed(self, run: Run, known: str | None, client: Client) -> ParsedRun:
        content, size = identity = self._identity(run, known, client)
        return self._find(content) or self.queue(size, content, lambda: self._parse(run, identity), client)

    def analysed(self, run: Run, name: str | None, known: str | None, client: Client) -> AnalysedGraph:
        content, size = identity = self._identity(run, known, client)
        if (parsed := self._find(content)) and (graph := parsed.analysed(name)):
            return graph
        return self.queue(size, (content, name), lambda: self._analyse(run, identity, name), client)

    def queue(self, size: int | None, key: Hashable, work: Callable[[], _T], client: Client) -> _T:
        """Do work on `size` bytes of graph when its turn has come."""
        return (self._light if _is_small(size) else self._heavy).run(key, work, client)

    def _identity(self, run: Run, known: str | None, client: Client) -> _Identity:
        key = (run.name, run.version)
        with self._lock:
            identity = self._identities.get(key)
        if identity and identity.content == known:
            return identity

        def read() -> _Identity:
            self._unparsed = None
            reading = run.read()
            with self._lock:
                self._unparsed = None if reading.content in self._parsed else reading
                found = self._identities[key] = _Identity(reading.content, reading.size)
            return found

        return self._light.run(("read", *key), read, client)

    def _parse(self, run: Run, identity: _Identity) -> ParsedRun:
        if parsed := self._find(identity.content):
            return parsed
        self._make_room((_PARSED_BYTE + _BYTE_IN_WORK) * (identity.size or 0), identity.content)
        with self._lock:
            reading, self._unparsed = self._unparsed, None
        if reading is None or reading.content != identity.content:
            reading = run.read() if _is_small(identity.size) else self._read_again(run)
        checkpoint()
        warnings: list[str] = []
        return self._keep(ParsedRun(reading.content, reading.size, reading.parse(warnings.append), warnings))

    def _read_again(self, run: Run) -> Reading:
        """Reading takes several times a graph's size, so one lane does all of it."""
        return self._light.run(("read again", run.name, run.version), run.read, Client({}))

    def _analyse(self, run: Run, identity: _Identity, name: str | None) -> AnalysedGraph:
        parsed = self._parse(run, identity)
        entry = parsed.entry(name)
        if entry is None:
            raise NotFoundError(f"run {run.name!r} has no graph" + ("" if name is None else f" {name!r}"))
        if entry.name in parsed.graphs:
            return parsed.graphs[entry.name]
        self._make_room(
            _ANALYSED_NODE * entry.node_count + _BYTE_IN_WORK * (parsed.size or 0), parsed.content
        )
        checkpoint()
        with paused_collector():
            analysis = analyze_original(entry.load())
            if not _is_small(parsed.size):
                age_everything()  # `_make_room` collects it
        graph = AnalysedGraph(entry.name, Viewer(analysis), parsed.content, parsed.size)
        with_others = replace(parsed, graphs=parsed.graphs | {entry.name: graph})
        fits = with_others.weight() <= limits.CACHE_BYTES
        self._keep(with_others if fits else replace(parsed, graphs={entry.name: graph}))
        return graph

    def _find(self, content: str) -> ParsedRun | None:
        with self._lock:
            return self._parsed.get(content)

    def _keep(self, parsed: ParsedRun) -> ParsedRun:
        with self._lock:
            self._parsed.pop(parsed.content, None)
            self._parsed[parsed.content] = parsed
        return parsed

    def _make_room(self, needed: int, content: str) -> None:
        """Evicts other runs before the memory is taken, not after."""
        with self._lock:
            before = len(self._parsed)
            kept = int(self._parsed.get(content) is not None)  # looking it up makes it the last to go
            while len(self._parsed) > kept and self._parsed.currsize + needed > limits.CACHE_BYTES:
                self._parsed.popitem()
            has_evicted = len(self._parsed) < before
        if has_evicted:
            gc.collect()  # it counts objects and not bytes, and so would come far too late


def _is_small(size: int | None) -> bool:
    return size is not None and size < _SMALL_BYTES


def _capped_weight(parsed: ParsedRun) -> int:
    """A run that is over the budget is kept, alone."""
    return min(parsed.weight(), limits.CACHE_BYTES)
