"""Timed visits to a real TensorBoard, in a real browser."""

from __future__ import annotations

import io
import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from playwright.sync_api import Browser, Page

from tests.browser.server import tensorboard_process
from tests.browser.tab import Tab

_STOPWATCH = Path(__file__).with_name("stopwatch.js")
_RUN = "run_0"
_LOADING_LIMIT_SECONDS = 300
_WAIT_MS = 60_000


@dataclass(frozen=True)
class Visit:
    """A page that has drawn its first picture."""

    page: Page
    seconds: float
    data_routes: str

    def data_bytes(self) -> int:
        return int(self.page.evaluate("pattern => stopwatch.received(pattern)", self.data_routes))

    def shell_seconds(self) -> float:
        return float(self.page.evaluate("stopwatch.shellSeconds()"))

    def take_longest_pause(self) -> float:
        return float(self.page.evaluate("stopwatch.takeLongestPause()"))

    def tab(self) -> Tab:
        tab = Tab(self.page, self.page.url, in_shell=True)
        self.page.set_default_timeout(_WAIT_MS)
        return tab

    def time_click(self, click: Callable[[], object]) -> float:
        return self._time(click, "click", "picture")

    def time_search(self, query: str) -> float:
        field = self.tab().root.get_by_role("combobox", name="Search")
        field.clear()
        return self._time(lambda: field.fill(query), "input", "hits")

    def _time(self, act: Callable[[], object], event: str, condition: str) -> float:
        self.page.evaluate("([event, condition]) => stopwatch.arm(event, condition)", [event, condition])
        act()
        return float(self.page.evaluate("stopwatch.answer"))


@contextmanager
def quiet_tensorboard(logdir: Path, *, with_tensorflow: bool = False) -> Iterator[tuple[str, int]]:
    """Its log would break up the table, and so is shown only after a failure."""
    log = io.StringIO()
    try:
        with redirect_stderr(log), tensorboard_process(logdir, with_tensorflow=with_tensorflow) as server:
            yield server
    except Exception:
        sys.stderr.write(log.getvalue())
        raise


@contextmanager
def new_server(logdir: Path) -> Iterator[str]:
    with new_server_process(logdir) as (address, _):
        yield address


@contextmanager
def new_server_process(logdir: Path) -> Iterator[tuple[str, int]]:
    """A TensorBoard that has read its logdir, and has served no page."""
    runs = len(list(logdir.iterdir()))
    with quiet_tensorboard(logdir) as (address, pid):
        deadline = time.monotonic() + _LOADING_LIMIT_SECONDS
        while len(fetch(f"{address}data/plugin/graphs/info")) < runs:
            if time.monotonic() > deadline:
                raise TimeoutError(f"TensorBoard did not read {logdir}")
            time.sleep(0.2)
        yield address, pid


def fetch(url: str) -> Any:
    with urlopen(url) as response:
        return json.load(response)


@contextmanager
def our_tab(browser: Browser, address: str) -> Iterator[Visit]:
    with _new_page(browser, f"{address}#varhide&vh.run={_RUN}") as page:
        yield Visit(page, page.evaluate("stopwatch.until('picture')"), "/data/plugin/varhide/(?!static/)")


@contextmanager
def stock_tab(browser: Browser, address: str) -> Iterator[Visit]:
    with _new_page(browser, f"{address}#graphs&run={_RUN}") as page:
        yield Visit(page, page.evaluate("stopwatch.until('stockPicture')"), "/data/plugin/graphs/")


@contextmanager
def _new_page(browser: Browser, url: str) -> Iterator[Page]:
    """In a context of its own, so with an empty cache."""
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        context.add_init_script(path=_STOPWATCH)
        page = context.new_page()
        page.goto(url, wait_until="commit")
        yield page
