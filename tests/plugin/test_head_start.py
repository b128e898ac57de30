"""What the plugin does before its tab asks for anything."""

import json
import threading
import time
from urllib.request import urlopen

import pytest
from tensorboard.plugins.core.core_plugin import CorePluginLoader

from tb_varhide import limits
from tb_varhide.plugin import Start, shelf
from tb_varhide.plugin.server import Server
from tb_varhide.plugin.tab import VarhidePlugin
from tests.browser.logs import chain, write_run


class Board:
    """A TensorBoard in this process, which notes the last node of each graph that is analysed."""

    def __init__(self, logdir, start, monkeypatch):
        self.analysed, self._settled = [], threading.Semaphore(0)
        analyze, page_is_loading = shelf.analyze_original, VarhidePlugin._page_is_loading
        monkeypatch.setattr(
            shelf,
            "analyze_original",
            lambda model: self.analysed.append(model.graph_def.node[-1].name) or analyze(model),
        )
        monkeypatch.setattr(
            VarhidePlugin, "_page_is_loading", lambda *args: page_is_loading(*args) or self._settled.release()
        )
        self.server = Server(str(logdir), start, 0, [CorePluginLoader()])
        deadline = time.monotonic() + 60
        while len(json.loads(self.get("data/plugin/varhide/runs"))["runs"]) < 2:
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def get(self, path):
        with urlopen(f"http://127.0.0.1:{self.server.port}/{path}") as response:
            return response.read()

    def open_page(self):
        assert b"<tb-webapp" in self.get("")
        assert self._settled.acquire(timeout=60)


@pytest.fixture
def serve(tmp_path, monkeypatch):
    boards = []
    for run in ("first", "second"):
        write_run(tmp_path / run, chain(["x", run]))
    yield lambda start=None: boards.append(Board(tmp_path, start, monkeypatch)) or boards[-1]
    for board in boards:
        board.server.stop()


@pytest.mark.parametrize(("start", "shown"), [(None, "first"), (Start("second", None), "second")])
def test_the_run_that_will_be_shown_is_analysed_once_the_page_is_fetched(serve, start, shown):
    board = serve(start)
    board.get("data/plugins_listing")
    assert board.analysed == []
    board.open_page()
    assert board.analysed == [shown]
    board.get(f"data/plugin/varhide/view?run={shown}")
    assert board.analysed == [shown]


def test_nothing_is_guessed_once_the_tab_has_asked(serve):
    board = serve()
    board.get("data/plugin/varhide/view?run=second")
    board.open_page()
    assert board.analysed == ["second"]


def test_a_huge_run_waits_to_be_asked_for(serve, monkeypatch):
    monkeypatch.setattr(limits, "MAX_HEAD_START_BYTES", 1)
    board = serve()
    board.open_page()
    assert board.analysed == []
