"""The graphs that a running TensorBoard has loaded."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from tensorboard import errors
from tensorboard.data.provider import RunTagFilter

from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.logged import RUN_GRAPH, SUMMARY_KINDS, LoggedGraph, run_entries
from tb_varhide.sources.messages import Warn
from tb_varhide.sources.source import Source
from tb_varhide.wording import printable

_MAX_STEPS = 100  # of one tag; TensorBoard itself keeps 10 by default


class _Blob(NamedTuple):
    wall_time: float
    step: int
    kind: str
    tag: str
    key: str
    newest_time: float  # of anything logged under its tag


class ProviderSource(Source):
    """Lists only the runs that logged a graph. It keeps nothing, so every answer is current."""

    is_logdir = True

    def __init__(
        self,
        data_provider: Any,
        ctx: Any,
        experiment_id: str,
        warn: Warn = warnings.warn,
        multiplexer: Any = None,
    ) -> None:
        """`multiplexer` is what backs the provider when TensorBoard runs without --load_fast."""
        super().__init__("the logdir")
        self._provider = data_provider
        self._multiplexer = multiplexer
        self._ctx = ctx
        self._experiment_id = experiment_id
        self._warn = warn

    def runs(self) -> list[str]:
        return sorted(self._blobs())

    def graphs(self, run: str) -> list[GraphEntry]:
        problems: list[str] = []
        return run_entries(run, self.logged(run, problems.append), problems, self._warn)

    def version(self, run: str) -> str:
        return _version(self._blobs_of(run))

    def versions(self) -> dict[str, str]:
        """The version of every run, in at most eight calls to the provider and without reading a graph."""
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
            for run, blob in self._blobs_of_kind(kind, only):
                found.setdefault(run, []).append(blob)
        return {run: sorted(blobs) for run, blobs in found.items()}

    def _blobs_of_kind(self, kind: str, only: RunTagFilter | None) -> Iterator[tuple[str, _Blob]]:
        # A graph that is logged again at the same step shows only in the listing without --load_fast,
        # and only in the points with it.
        query = {"experiment_id": self._experiment_id, "plugin_name": kind, "run_tag_filter": only}
        listing = self._provider.list_blob_sequences(self._ctx, **query)
        if not listing:
            return
        series = self._provider.read_blob_sequences(self._ctx, downsample=_MAX_STEPS, **query)
        for run, tags in listing.items():
            for tag, summary in tags.items():
                newest = summary.max_wall_time or 0.0
                for point in series.get(run, {}).get(tag, ()):
                    if point.values:
                        yield (
                            run,
                            _Blob(point.wall_time, point.step, kind, tag, point.values[0].blob_key, newest),
                        )

    def logged(self, run: str, report: Warn) -> Iterator[LoggedGraph]:
        """The run's graphs as bytes, oldest first."""
        for blob in self._blobs_of(run):
            tag = None if blob.kind == RUN_GRAPH else blob.tag
            place = f"run {run!r}" if tag is None else f"run {run!r}, tag {tag!r}"
            try:
                data, wall_time = self._read(run, blob)
            except errors.PublicError as error:
                report(printable(f"{place}: TensorBoard cannot supply the graph ({error})"))
            else:
                yield LoggedGraph(blob.kind, data, place, tag, blob.step, wall_time)

    def _read(self, run: str, blob: _Blob) -> tuple[bytes, float]:
        """Of the graphs logged at one step the slow provider supplies the first, which is out of date."""
        if self._multiplexer is not None and blob.newest_time > blob.wall_time:
            at_step = [event for event in self._multiplexer.Tensors(run, blob.tag) if event.step == blob.step]
            if at_step and at_step[-1].tensor_proto.string_val:
                return bytes(at_step[-1].tensor_proto.string_val[0]), at_step[-1].wall_time
        return self._provider.read_blob(self._ctx, blob_key=blob.key), blob.wall_time


def _version(blobs: list[_Blob]) -> str:
    return hashlib.sha256(repr(blobs).encode()).hexdigest()[:16]
