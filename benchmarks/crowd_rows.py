"""The row that measures the server's memory under many clients. It reads Linux's /proc."""

from __future__ import annotations

import json
import random
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks.graphs import logdir
from benchmarks.results import Result, bounded, seconds
from benchmarks.visits import fetch, new_server_process

_CLIENTS = 20
_RUNS = 3
_FLIPS = 3
_SWITCHES = ("hideVariables", "fold", "hideTraining")
_GIB = 2**30


def flipping_crowd(repeats: int) -> Iterator[Result]:
    if not Path("/proc/self/status").exists():
        return
    added, took = map(median, zip(*(_serve_crowd() for _ in range(repeats)), strict=True))
    yield bounded(
        f"Memory for {_CLIENTS} clients who flip switches on {_RUNS} graphs of 199k nodes",
        added,
        under=1.25 * _GIB,
        baseline=f"{seconds(took)} until all are served",
        unit=lambda size: f"{size / _GIB:.2f} GiB",
    )


def _serve_crowd() -> tuple[int, float]:
    with new_server_process(logdir("lstm_199k", _RUNS)) as (address, pid):
        before, start = _memory(pid, "VmRSS"), time.perf_counter()
        with ThreadPoolExecutor(_CLIENTS) as clients:
            list(clients.map(partial(_flip_switches, address), range(_CLIENTS)))
        return _memory(pid, "VmHWM") - before, time.perf_counter() - start


def _flip_switches(address: str, client: int) -> None:
    """Asks as the tab does: for the first picture, and then for one after each flip."""
    chance, state = random.Random(client), dict.fromkeys(_SWITCHES, True)
    query = {"run": f"run_{client % _RUNS}"}
    for _ in range(1 + _FLIPS):
        view = fetch(f"{address}data/plugin/varhide/view?{urlencode(query | {'state': json.dumps(state)})}")
        query["content"] = view["content"]
        switch = chance.choice(_SWITCHES)
        state[switch] = not state[switch]


def _memory(pid: int, field: str) -> int:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024
