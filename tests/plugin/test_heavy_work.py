"""The queue of analyses, and the memory that they may keep."""

import socket
import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from tb_varhide import limits
from tb_varhide.interruption import Abandoned, checkpoint
from tb_varhide.plugin.lane import Client, Lane
from tb_varhide.plugin.runs import Reading, Run
from tb_varhide.plugin.shelf import Shelf
from tb_varhide.sources import open_bytes
from tests.browser.logs import chain

PATIENT = Client({})


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


@pytest.fixture
def fickle():
    """A client on a real connection, and the function that hangs up."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        yield Client({"werkzeug.socket": ours}), theirs.close


def test_a_job_that_nobody_waits_for_is_not_begun(fickle):
    (client, hang_up), lane, done = fickle, Lane(), []
    lane.run("wanted", lambda: done.append("wanted"), client)
    hang_up()
    with pytest.raises(Abandoned):
        lane.run("unwanted", lambda: done.append("unwanted"), client)
    assert done == ["wanted"]


def test_an_abandoned_job_stops_only_once_it_is_in_the_way(fickle, pool):
    (client, hang_up), lane, went_on = fickle, Lane(), Event()

    def endless():
        hang_up()
        while True:
            checkpoint()
            went_on.set()

    abandoned = pool.submit(lane.run, "endless", endless, client)
    assert went_on.wait(60)
    assert lane.run("wanted", lambda: "answer", PATIENT) == "answer"
    assert isinstance(abandoned.exception(), Abandoned)


def test_a_failure_reaches_its_client_and_is_not_kept():
    lane = Lane()
    with pytest.raises(ZeroDivisionError):
        lane.run("key", lambda: 1 / 0, PATIENT)
    assert lane.run("key", lambda: "value", PATIENT) == "value"


def run_of(content, parsed, size=1_000):
    """Every run has one name and one version, so only the content tells them apart."""

    def parse(_):
        parsed.append(content)
        return open_bytes(chain(["x", content]).SerializeToString(), content).graphs(".")

    return Run("run", "version", lambda: Reading(content, size, parse))


def test_a_graph_is_analysed_once_for_all_who_ask_and_anew_when_its_content_changes(pool):
    shelf, parsed = Shelf(), []
    graphs = set(pool.map(lambda _: shelf.analysed(run_of("old", parsed), None, None, PATIENT), range(20)))
    assert (len(graphs), parsed) == (1, ["old"])
    assert shelf.analysed(run_of("new", parsed), None, None, PATIENT).viewer.analysis.graph.names == [
        "x",
        "new",
    ]


def test_the_least_recently_used_graphs_are_freed_to_make_room(monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 12_000_000)
    shelf, parsed, alive = Shelf(), [], weakref.WeakSet()
    for content in "abcadae":
        alive.add(shelf.analysed(run_of(content, parsed, size=1_000_000), None, None, PATIENT))
    assert parsed == list("abcde")
    assert sorted(graph.content for graph in alive) == ["a", "d", "e"]
