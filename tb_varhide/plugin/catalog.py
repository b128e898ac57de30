"""The runs that the tab can show: the logdir's, those named on the command line, and dropped files."""

from __future__ import annotations

from collections.abc import Mapping
from threading import Lock

from cachetools import FIFOCache

from tb_varhide import limits
from tb_varhide.errors import NotFoundError, VarhideError
from tb_varhide.plugin.runs import Run, given_run, logged_runs
from tb_varhide.sources import Source
from tb_varhide.sources.provider import ProviderSource
from tb_varhide.sources.source import ONLY_RUN

_Kept = tuple[int, list[Run]]  # a drop's size, and its runs


class Catalog:
    def __init__(self, sources: Mapping[str, Source]) -> None:
        self._given = {
            name: given_run(name, source, run)
            for label, source in sources.items()
            for run in source.runs()
            for name in [label if run == ONLY_RUN else f"{label}/{run}"]
        }
        # A small drop counts as an even share, which bounds their number too.
        share = limits.KEPT_DROP_BYTES // limits.KEPT_DROPS
        self._drops: FIFOCache[str, _Kept] = FIFOCache(
            limits.KEPT_DROP_BYTES, lambda kept: max(kept[0], share)
        )
        self._lock = Lock()

    def runs(self, logdir: ProviderSource) -> list[Run]:
        runs = [*logged_runs(logdir), *(current() for current in self._given.values()), *self._dropped()]
        return list({run.name: run for run in runs}.values())

    def run(self, logdir: ProviderSource, name: str) -> Run:
        if name in self._given:
            return self._given[name]()
        try:
            return (
                next((run for run in self._dropped() if run.name == name), None)
                or logged_runs(logdir, name)[0]
            )
        except VarhideError as error:
            raise NotFoundError(str(error)) from None

    def keep_drop(self, content: str, size: int, runs: list[Run]) -> None:
        with self._lock:
            self._drops.pop(content, None)
            self._drops[content] = (size, runs)

    def _dropped(self) -> list[Run]:
        with self._lock:
            return [run for _, runs in self._drops.values() for run in runs]
