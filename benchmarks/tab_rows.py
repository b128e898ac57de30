"""The rows that measure the tab."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser

from benchmarks.graphs import graph_file, logdir
from benchmarks.results import Result, bounded, ratio, seconds, size
from benchmarks.visits import Visit, fetch, new_server, our_tab, stock_tab
from tests.browser.chromium import chromium

Opener = Callable[[Browser, str], AbstractContextManager[Visit]]

_STOCK = "stock tab"
_RESPONSE_SECONDS = 0.3
_FREEZE_SECONDS = 0.2
_DATA_BYTES = 200_000
_RUNS = 500
_QUERIES = ["MatMul", "kernel", "layer1.*/Tanh_1$", "no such name"]
_SWITCHES = ["Hide variable edges", "Fold reused scopes"]


def load_huge(repeats: int) -> Iterator[Result]:
    def loads(browser: Browser) -> list[float]:
        with new_server(logdir("lstm_199k")) as address:
            with our_tab(browser, address) as visit:
                figures = [visit.seconds, visit.data_bytes()]
            with our_tab(browser, address) as visit:
                figures += [visit.seconds, visit.shell_seconds()]
        with new_server(logdir("lstm_199k")) as address:
            with stock_tab(browser, address) as visit:
                figures += [visit.seconds, visit.data_bytes()]
            with stock_tab(browser, address) as visit:
                return [*figures, visit.seconds]

    first, data, again, shell, stock_first, stock_data, stock_again = _medians(repeats, loads)
    yield ratio("First picture, new server, 199k nodes", first, stock_first, of=_STOCK, at_most=0.15)
    what = f"The same, already analysed ({seconds(shell)} is TensorBoard's shell)"
    yield ratio(what, again, stock_again, of=f"{_STOCK}'s second load", at_most=1 / 8)
    baseline = f"{size(stock_data)}, {_STOCK}"
    yield bounded("Data for that picture", data, under=_DATA_BYTES, baseline=baseline, unit=size)


def load_lstm(repeats: int) -> Iterator[Result]:
    yield _first_picture(repeats, logdir("lstm_23k"), "LSTM of 23k nodes")


def load_resnet(repeats: int) -> Iterator[Result]:
    yield _first_picture(repeats, logdir("resnet_29k"), "ResNet50 of 29k nodes")


def interact(repeats: int) -> Iterator[Result]:
    def measure(browser: Browser) -> list[float]:
        with new_server(logdir("lstm_199k")) as address, our_tab(browser, address) as visit:
            visit.take_longest_pause()
            opening = max(_open_down_to_ops(visit))
            searching = max(map(visit.time_search, _QUERIES))
            visit.page.keyboard.press("Escape")
            flips, flips_back = zip(*(_flip_twice(visit, label) for label in _SWITCHES), strict=True)
            return [opening, searching, max(flips), max(flips_back), visit.take_longest_pause()]

    opening, searching, flip, flip_back, frozen = _medians(repeats, measure)
    yield bounded("Opening a box, 199k nodes (the slowest)", opening, under=_RESPONSE_SECONDS)
    yield bounded("Searching (the slowest query)", searching, under=_RESPONSE_SECONDS)
    baseline = f"{seconds(flip)}, the first flip"
    yield bounded("Flipping a switch back", flip_back, under=_RESPONSE_SECONDS, baseline=baseline)
    yield bounded("The page's longest pause in all of these", frozen, under=_FREEZE_SECONDS)


def many_runs(repeats: int) -> Iterator[Result]:
    def listings() -> tuple[float, float]:
        with new_server(logdir("nodes_2k", _RUNS)) as address:
            start = time.perf_counter()
            listed = fetch(f"{address}data/plugin/varhide/runs")["runs"]
            middle = time.perf_counter()
            fetch(f"{address}data/plugin/graphs/info")
            end = time.perf_counter()
        if len(listed) != _RUNS:
            raise RuntimeError(f"the tab lists {len(listed)} of {_RUNS} runs")
        return middle - start, end - middle

    ours, stock = map(median, zip(*(listings() for _ in range(repeats)), strict=True))
    yield bounded(f"Listing {_RUNS} runs, new server", ours, under=1, baseline=f"{seconds(stock)}, {_STOCK}")


def frozen_graph(repeats: int) -> Iterator[Result]:
    def measure(browser: Browser) -> list[float]:
        with new_server(logdir("frozen_500mb")) as address, our_tab(browser, address) as visit:
            tab = visit.tab()
            tab.go_to("dense0/kernel")
            tab.details.get_by_text("dense0/kernel").first.wait_for()
            return [visit.data_bytes()]

    (data,) = _medians(repeats, measure)
    what = "Data for a frozen graph, with one op's details"
    baseline = f"{size(graph_file('frozen_500mb').stat().st_size)}, the graph"
    yield bounded(what, data, under=_DATA_BYTES, baseline=baseline, unit=size)


def _first_picture(repeats: int, logs: Path, label: str) -> Result:
    def load(browser: Browser, opener: Opener) -> float:
        with new_server(logs) as address, opener(browser, address) as visit:
            return visit.seconds

    ours, stock = _medians(repeats, lambda browser: [load(browser, our_tab), load(browser, stock_tab)])
    return ratio(f"First picture, new server, {label}", ours, stock, of=_STOCK, at_most=3 / 4)


def _open_down_to_ops(visit: Visit) -> Iterator[float]:
    """Opens a box, then one that this shows, and so on until only ops appear."""
    tab = visit.tab()
    seen: set[str] = set()
    while closed := tab.names("[aria-expanded=false]") - seen:
        seen |= closed
        # Not with the mouse, because the box may lie outside the window.
        yield visit.time_click(partial(tab.box(min(closed)).locator(".control.open").dispatch_event, "click"))


def _flip_twice(visit: Visit, label: str) -> tuple[float, float]:
    switch = visit.tab().root.get_by_role("checkbox", name=label, exact=True)
    return visit.time_click(switch.click), visit.time_click(switch.click)


def _medians(repeats: int, measure: Callable[[Browser], list[float]]) -> list[float]:
    with chromium() as browser:
        rounds = [measure(browser) for _ in range(repeats)]
    return [median(values) for values in zip(*rounds, strict=True)]
