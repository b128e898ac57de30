"""A run as the catalog sees it, wherever its graphs come from."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from tb_varhide.sources import GraphEntry, Source
from tb_varhide.sources.logged import run_entries
from tb_varhide.sources.messages import Warn
from tb_varhide.sources.provider import ProviderSource


@dataclass(frozen=True)
class Reading:
    """A run's graphs, not yet parsed."""

    content: str  # never the same for other graphs, on this server or the next
    size: int | None  # in bytes; None for graphs that stay in memory anyway
    parse: Callable[[Warn], list[GraphEntry]]
    baseline: Reading | None = None  # of the run that it is compared with


@dataclass(frozen=True)
class Run:
    name: str
    version: str  # cheap to learn. A new one means that the content may be new
    read: Callable[[], Reading]
    dropped: bool = False
    against: tuple[str, str] | None = None  # the name and version of the run that it is compared with


def logged_runs(logdir: ProviderSource, name: str | None = None) -> list[Run]:
    """All of them, or the one with this name."""
    versions = logdir.versions() if name is None else {name: logdir.version(name)}
    return [Run(run, version, partial(_read_logged, logdir, run)) for run, version in versions.items()]


def given_run(name: str, source: Source, run: str) -> Callable[[], Run]:
    """A run of a source that was opened before the server started. Its bytes are not there to be hashed."""
    opening = secrets.token_bytes()

    def current() -> Run:
        content = digest([opening, source.version(run).encode()])
        return Run(name, content, lambda: Reading(content, None, lambda _: source.graphs(run)))

    return current


def compared_run(run: Run, baseline: Run) -> Run:
    """To the caches it is a run of its own, which is new whenever either is."""

    def read() -> Reading:
        new, old = run.read(), baseline.read()
        size = None if new.size is None or old.size is None else new.size + old.size
        return Reading(digest([new.content.encode(), old.content.encode()]), size, new.parse, old)

    return Run(run.name, run.version, read, run.dropped, (baseline.name, baseline.version))


def digest(parts: Iterable[bytes]) -> str:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(b"%d:" % len(part))
        whole.update(part)
    return whole.hexdigest()[:24]


def _read_logged(logdir: ProviderSource, run: str) -> Reading:
    problems: list[str] = []
    logged = list(logdir.logged(run, problems.append))
    labels = repr([run, problems, [(item.kind, item.tag, item.step, item.wall_time) for item in logged]])
    return Reading(
        digest([labels.encode(), *(item.data for item in logged)]),
        sum(len(item.data) for item in logged),
        lambda warn: run_entries(run, logged, list(problems), warn),
    )
