"""The graphs that the tab can show: the logdir's, those named on the command line, and dropped files."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from threading import Lock

from tb_varhide.errors import NotFoundError, VarhideError
from tb_varhide.plugin.cache import Cache
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import GraphEntry, Source, open_bytes
from tb_varhide.sources.messages import Warn
from tb_varhide.sources.provider import ProviderSource
from tb_varhide.sources.source import ONLY_RUN
from tb_varhide.view import Viewer

Logdir = Callable[[Warn], ProviderSource]

# Estimates in bytes. A node's share covers its analysis and every scene that a viewer keeps.
_BUDGET = 1 << 30
_ANALYSED_NODE = 2_500
_PARSED_BYTE = 4
_KEPT_RUNS = 2
_KEPT_UPLOADS = 4
_KEPT_NAMES = 1_000


@dataclass(frozen=True)
class RunGraphs:
    entries: list[GraphEntry]
    warnings: list[str]


@dataclass(frozen=True)
class _Offered:
    source: Source
    run: str
    version: str
    warnings: tuple[str, ...] = ()


class Catalog:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._given = {
            label if run == ONLY_RUN else f"{label}/{run}": _Offered(source, run, "0")
            for label, source in sources.items()
            for run in source.runs()
        }
        self._uploads: dict[str, _Offered] = {}
        self._upload_numbers = count(1)
        self._lock = Lock()
        self._runs: Cache[RunGraphs] = Cache(_KEPT_RUNS, lambda _: 1)
        self._default_names: Cache[str] = Cache(_KEPT_NAMES, lambda _: 1)
        self._viewers: Cache[Viewer] = Cache(_BUDGET, _weight)

    def versions(self, logdir: Logdir) -> dict[str, str]:
        offered = self._offered()
        return logdir(_ignore).versions() | {run: offered[run].version for run in offered}

    def graphs(self, logdir: Logdir, run: str) -> RunGraphs:
        return self._graphs(logdir, run, self._version(logdir, run))

    def viewer(self, logdir: Logdir, run: str, graph: str | None) -> tuple[str, Viewer]:
        """The graph's name and its viewer. No name means the run's default."""
        version = self._version(logdir, run)

        def entry() -> GraphEntry:
            for candidate in self._graphs(logdir, run, version).entries:
                if graph in (None, candidate.name):
                    return candidate
            raise NotFoundError(f"run {run!r} has no graph" + ("" if graph is None else f" {graph!r}"))

        name = self._default_names.get((run, version), lambda: entry().name) if graph is None else graph
        return name, self._viewers.get((run, version, name), lambda: Viewer(analyze_original(entry().load())))

    def upload(self, name: str, data: bytes) -> str:
        warnings: list[str] = []
        source = open_bytes(data, name, warn=warnings.append)
        inner = source.select().run
        run = f"{name} (dropped)"
        with self._lock:
            self._uploads.pop(run, None)
            self._uploads[run] = _Offered(source, inner, str(next(self._upload_numbers)), tuple(warnings))
            if len(self._uploads) > _KEPT_UPLOADS:
                del self._uploads[next(iter(self._uploads))]
        return run

    def _offered(self) -> dict[str, _Offered]:
        with self._lock:
            return self._given | self._uploads

    def _version(self, logdir: Logdir, run: str) -> str:
        if offered := self._offered().get(run):
            return offered.version
        try:
            return logdir(_ignore).version(run)
        except VarhideError as error:
            raise NotFoundError(str(error)) from None

    def _graphs(self, logdir: Logdir, run: str, version: str) -> RunGraphs:
        def read() -> RunGraphs:
            if offered := self._offered().get(run):
                return RunGraphs(offered.source.graphs(offered.run), list(offered.warnings))
            warnings: list[str] = []
            return RunGraphs(logdir(warnings.append).graphs(run), warnings)

        return self._runs.get((run, version), read)


def _weight(viewer: Viewer) -> int:
    analysis = viewer.analysis
    return _ANALYSED_NODE * len(analysis.graph) + _PARSED_BYTE * int(analysis.model.graph_def.ByteSize())


def _ignore(_: str) -> None:
    """Listing reads no graph, and so has nothing to warn of."""
