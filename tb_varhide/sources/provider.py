"""The graphs that a running TensorBoard has loaded."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from tensorboard import errors
from tensorboard.data.provider import RunTagFilter

from tb_varhide.sources.logged import RUN_GRAPH, SUMMARY_KINDS, LoggedGraph, run_entries
from tb_varhide.sources.messages import Warn, printable
from tb_varhide.sources.model import GraphEntry
from tb_varhide.sources.source import Source

_MAX_STEPS = 100  # of one tag; TensorBoard itself keeps 10 by default


class _Blob(NamedTuple):
    wall_time: float
    step: int
    kind: str
    tag: str
    key: str


class ProviderSource(Source):
    """Lists only the runs that logged a graph. It keeps nothing, so every answer is current."""

    is_logdir = True

    def __init__(self, data_provider: Any, ctx: Any, experiment_id: str, warn: Warn = warnings.warn) -> None:
        super().__init__("the logdir")
        self._provider = data_provider
        self._ctx = ctx
        self._experiment_id = experiment_id
        self._warn = warn

    def runs(self) -> list[str]:
        return sorted(self._blobs())

    def graphs(self, run: str) -> list[GraphEntry]:
        problems: list[str] = []
        logged = self._logged(run, self._blobs_of(run), problems.append)
        return run_entries(run, logged, problems, self._warn)

    def version(self, run: str) -> str:
        return _version(self._blobs_of(run))

    def versions(self) -> dict[str, str]:
        """The version of every run, in four calls to the provider and without reading a graph."""
        return {run: _version(blobs) for run, blobs in sorted(self._blobs().items())}

    def _blobs_of(self, run: str) -> list[_Blob]:
        blobs = self._blobs(RunTagFilter(runs=[run]))
        if run not in blobs:
            raise self._unknown_run(run)
        return blobs[run]

    def _blobs(self, only: RunTagFilter | None = None) -> dict[str, list[_Blob]]:
        """References to the graphs of each run, oldest first."""
        found: dict[str, list[_Blob]] = {}
        for kind in (RUN_GRAPH, *SUMMARY_KINDS):
            # list_blob_sequences would not do: under --load_fast it leaves out the times.
            runs = self._provider.read_blob_sequences(
                self._ctx,
                experiment_id=self._experiment_id,
                plugin_name=kind,
                downsample=_MAX_STEPS,
                run_tag_filter=only,
            )
            for run, tags in runs.items():
                blobs = [
                    _Blob(point.wall_time, point.step, kind, tag, point.values[0].blob_key)
                    for tag, points in tags.items()
                    for point in points
                    if point.values
                ]
                if blobs:
                    found.setdefault(run, []).extend(blobs)
        return {run: sorted(blobs) for run, blobs in found.items()}

    def _logged(self, run: str, blobs: list[_Blob], report: Warn) -> Iterator[LoggedGraph]:
        for blob in blobs:
            tag = None if blob.kind == RUN_GRAPH else blob.tag
            place = f"run {run!r}" if tag is None else f"run {run!r}, tag {tag!r}"
            try:
                data = self._provider.read_blob(self._ctx, blob_key=blob.key)
            except errors.PublicError as error:
                report(printable(f"{place}: TensorBoard cannot supply the graph ({error})"))
            else:
                yield LoggedGraph(blob.kind, data, place, tag, blob.step)


def _version(blobs: list[_Blob]) -> str:
    return hashlib.sha256(repr(blobs).encode()).hexdigest()[:16]
