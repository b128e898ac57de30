"""The time and peak memory of whole processes, and the time of calls within one."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

Command = list[str | Path]

_BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: float


def side_by_side(repeats: int, *commands: Command) -> list[Cost]:
    """The median cost of each command. They take turns, so that a busy spell slows them all."""
    rounds = [[_cost(command) for command in commands] for _ in range(repeats)]
    return [
        Cost(median(cost.seconds for cost in costs), median(cost.peak_bytes for cost in costs))
        for costs in zip(*rounds, strict=True)
    ]


def taking_turns(repeats: int, tools: Mapping[str, Callable[[], object]]) -> dict[str, float]:
    """The median seconds of each tool. A first round, which pays for imports, does not count."""
    rounds = [{name: _seconds(tool) for name, tool in tools.items()} for _ in range(repeats + 1)][1:]
    return {name: median(times[name] for times in rounds) for name in tools}


def _seconds(tool: Callable[[], object]) -> float:
    gc.collect()  # or it would pay for the garbage of the tool before it
    start = time.perf_counter()
    tool()
    return time.perf_counter() - start


def _cost(command: Command) -> Cost:
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            _, status, usage = os.wait4(process.pid, 0)
            elapsed = time.perf_counter() - start
        if status:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read()}")
    return Cost(elapsed, usage.ru_maxrss * _BYTES_PER_RSS_UNIT)
