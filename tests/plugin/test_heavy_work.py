"""The queue of analyses, and the memory that they may keep."""

import socket
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event

import pytest

from tb_varhide import limits
from tb_varhide.interruption import Abandoned, checkpoint
from tb_varhide.plugin.lane import Client, Lane
from tb_varhide.plugin.runs import Reading, Run
from tb_varhide.plugin.shelf import Question, Shelf
from tb_varhide.sources import open_bytes
from tb_varhide.view import ViewState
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


def queued(pool, lane, key, work, client=PATIENT, subject=None):
    """Returns once the lane has the job."""
    outcome = pool.submit(lane.run, key, work, client, subject)
    while key not in lane._jobs and not outcome.done():
        time.sleep(0.001)
    return outcome


def test_an_abandoned_job_goes_on_for_whoever_waits_for_its_subject(fickle, pool):
    (client, hang_up), lane, has_begun, is_awaited = fickle, Lane(), Event(), Event()

    def analyse():
        has_begun.set()
        is_awaited.wait(60)
        checkpoint()
        return "analysed"

    first = queued(pool, lane, "first", analyse, client, subject="graph")
    has_begun.wait(60)
    hang_up()
    queued(pool, lane, "reloaded", lambda: None, subject="graph")
    is_awaited.set()
    assert first.result() == "analysed"


def test_waiting_jobs_of_one_subject_are_done_together(pool):
    lane, go, done = Lane(), Event(), []
    queued(pool, lane, "blocker", go.wait)
    keys = ["a1", "b1", "a2", "c1", "b2"]
    outcomes = [queued(pool, lane, key, lambda key=key: done.append(key), subject=key[0]) for key in keys]
    go.set()
    assert not any(outcome.exception() for outcome in outcomes)
    assert done == ["a1", "a2", "b1", "b2", "c1"]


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


def ask(shelf, run, answer=lambda graph: graph, is_quick=lambda _: True):
    return shelf.ask(run, shelf.identity(run, None, PATIENT), Question(None, answer, is_quick), PATIENT)


def test_a_graph_is_analysed_once_for_all_who_ask_and_anew_when_its_content_changes(pool):
    shelf, parsed = Shelf(), []
    graphs = set(pool.map(lambda _: ask(shelf, run_of("old", parsed)), range(20)))
    assert (len(graphs), parsed) == (1, ["old"])
    assert ask(shelf, run_of("new", parsed)).viewer.analysis.graph.names == ["x", "new"]


def test_the_least_recently_used_graphs_are_freed_to_make_room(monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 12_000_000)
    shelf, parsed, alive = Shelf(), [], weakref.WeakSet()
    for content in "abcadae":
        alive.add(ask(shelf, run_of(content, parsed, size=1_000_000)))
    assert parsed == list("abcde")
    assert sorted(graph.content for graph in alive) == ["a", "d", "e"]


def test_clients_who_wait_keep_no_graph_alive(monkeypatch, pool):
    monkeypatch.setattr(limits, "CACHE_BYTES", 1)
    shelf, alive = Shelf(), weakref.WeakSet()

    def count_graphs(graph):
        alive.add(graph)
        graph.viewer.view(ViewState())
        return len(alive)

    runs = [replace(run_of(content, []), name=content) for content in "abc" * 5]
    assert set(pool.map(lambda run: ask(shelf, run, count_graphs, lambda _: False), runs)) == {1}


def test_the_scenes_of_one_graph_take_the_room_of_another(monkeypatch):
    shelf, parsed = Shelf(), []
    old, new = run_of("old", parsed, size=0), run_of("new", parsed, size=0)
    ask(shelf, old), ask(shelf, new)
    monkeypatch.setattr(limits, "CACHE_BYTES", sum(run.weight() for run in shelf._parsed.values()))
    ask(shelf, old), ask(shelf, new)
    assert parsed == ["old", "new"]
    ask(shelf, new, lambda graph: graph.viewer.view(ViewState()), lambda _: False)
    ask(shelf, old)
    assert parsed == ["old", "new", "old"]


def test_a_quick_question_does_not_wait_for_work_on_another_graph(pool):
    shelf, is_working, go = Shelf(), Event(), Event()
    ready, other = (run_of(content, [], size=None) for content in ("ready", "other"))
    ask(shelf, ready)
    pool.submit(ask, shelf, other, lambda _: is_working.set() or go.wait(60), lambda _: False)
    is_working.wait(60)
    try:
        assert pool.submit(ask, shelf, ready).result(30).content == "ready"
    finally:
        go.set()
