"""The rows that measure the command, and the start of the plugin."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import probes
from benchmarks.graphs import graph_file
from benchmarks.processes import Command, side_by_side
from benchmarks.results import Result, bounded, ratio, seconds, size
from benchmarks.visits import quiet_tensorboard

_COMMAND = Path(sys.executable).with_name("tb-varhide")


def rewrite_binary(repeats: int) -> Iterator[Result]:
    source = graph_file("lstm_199k")
    with tempfile.TemporaryDirectory() as scratch:
        walk = _probe("walk", source, Path(scratch, "walked.pb"))
        ours, baseline = side_by_side(repeats, _rewrite(source, scratch), walk)
    of = "parse, walk and serialize"
    yield ratio("`rewrite` of a `.pb`, 199k nodes", ours.seconds, baseline.seconds, of=of, at_most=2.75)
    yield ratio("Its peak memory", ours.peak_bytes, baseline.peak_bytes, of=of, at_most=3, unit=size)


def rewrite_text(repeats: int) -> Iterator[Result]:
    source = graph_file("lstm_199k", "pbtxt")
    with tempfile.TemporaryDirectory() as scratch:
        (ours,) = side_by_side(repeats, _rewrite(source, scratch))
    baseline = _printed_seconds(repeats, _probe("parse_text", source))
    what = "`rewrite` of a `.pbtxt` to a `.pb`, 199k nodes"
    yield ratio(what, ours.seconds, baseline, of="`text_format.Parse`", at_most=1 / 5)


def more_nodes(repeats: int) -> Iterator[Result]:
    return _tenfold(repeats, "nodes_200k", "200k nodes", "nodes_2m", "2M nodes")


def more_calls(repeats: int) -> Iterator[Result]:
    return _tenfold(repeats, "calls_5k", "5,000 calls", "calls_50k", "50,000 calls of one module")


def growing_diff(repeats: int) -> Iterator[Result]:
    """Within the process, since its start would flatter the ratio."""
    small, large = (
        _printed_seconds(repeats, _probe("diff", graph_file(name), graph_file(f"{name}_edited")))
        for name in ("chain_1k", "chain_10k")
    )
    yield ratio(
        "`diff` of 10,000 modules in one scope, all changed", large, small, of="1,000 modules", at_most=12
    )


def start_up(repeats: int) -> Iterator[Result]:
    ours, bare = side_by_side(repeats, [_COMMAND, "--help"], [sys.executable, "-c", ""])
    yield bounded(
        "`tb-varhide --help`", ours.seconds, under=0.3, baseline=f"{seconds(bare.seconds)}, bare Python"
    )
    added = _printed_seconds(repeats, _probe("load_plugin"))
    whole = median(_tensorboard_start() for _ in range(repeats))
    what = "What the plugin adds to TensorBoard's start"
    yield bounded(what, added, under=0.3, baseline=f"{seconds(whole)}, the whole start")


def _tenfold(repeats: int, small: str, small_label: str, large: str, large_label: str) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as scratch:
        before, after = side_by_side(
            repeats, *(_rewrite(graph_file(name), scratch) for name in (small, large))
        )
    yield ratio(f"`rewrite` of {large_label}", after.seconds, before.seconds, of=small_label, at_most=12)
    yield ratio("Its peak memory", after.peak_bytes, before.peak_bytes, of=small_label, at_most=12, unit=size)


def _rewrite(source: Path, folder: str) -> Command:
    return [_COMMAND, "rewrite", source, "-o", Path(folder, "rewritten.pb")]


def _probe(name: str, *arguments: Path) -> Command:
    return [sys.executable, probes.__file__, name, *arguments]


def _printed_seconds(repeats: int, command: Command) -> float:
    return median(float(subprocess.check_output(command)) for _ in range(repeats))


def _tensorboard_start() -> float:
    with tempfile.TemporaryDirectory() as empty:
        start = time.perf_counter()
        with quiet_tensorboard(Path(empty), with_tensorflow=True):
            return time.perf_counter() - start
