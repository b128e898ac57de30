import json
import socket
import webbrowser
from urllib.parse import urlencode, urlsplit
from urllib.request import urlopen

import pytest

import tb_varhide
from tb_varhide import VarhideError
from tests.support.graphs import LOGS, sketch


@pytest.fixture
def show(capsys, monkeypatch):
    """Gives the tab's address."""
    monkeypatch.setattr("webbrowser.get", lambda: webbrowser.GenericBrowser("true"))

    def show(source, port=0, **options):
        tb_varhide.show(source, port=port, block=False, **options)
        return capsys.readouterr().out.strip()

    return show


def fetch(url, route, **parameters):
    with urlopen(url.replace("#varhide", f"data/plugin/varhide/{route}?{urlencode(parameters)}")) as answer:
        return json.load(answer)


def first_names(url):
    start = fetch(url, "runs")["start"]
    state = json.dumps({"foldScopes": start.get("foldScopes", []), "depth": 0})
    return {
        box["name"]
        for box in fetch(url, "view", run=start["run"], graph=start["graph"], state=state)["boxes"]
    }


def test_a_graph_is_shown_with_its_folds_until_its_port_is_asked_for_again(show):
    url = show(
        sketch("test/a Placeholder\ntest_1/b Placeholder\nadd AddV2 test/a test_1/b"),
        fold_scopes={"test_1": "test"},
    )
    assert first_names(url) == {"test", "add"}
    assert show(LOGS, port=urlsplit(url).port, run="tf1.15/gan_ref_variables") == url
    assert "discriminator" in first_names(url)


def test_all_runs_of_a_logdir_are_offered(show):
    names = {run["name"] for run in fetch(show(LOGS / "tf1.15"), "runs")["runs"]}
    assert {"tf1.15/towers", "tf1.15/gan_ref_variables"} <= names


def test_a_difference_is_shown_as_one_run_against_the_other(show):
    url = show(tb_varhide.diff(*(LOGS / "tf1.15" / run for run in ("sonnet_once", "sonnet_two_instances"))))
    start = fetch(url, "runs")["start"]
    compared = fetch(url, "view", run=start["run"], against=start["against"])
    assert "added" in {box["change"] for box in compared["boxes"]}
    plain = fetch(url, "view", run=start["run"], content=compared["content"])
    assert plain["changes"] is None
    assert {box["change"] for box in plain["boxes"]} == {None}


def test_a_port_that_is_taken_is_named(show):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(VarhideError, match=f"{port}.*port="):
            show(sketch("a Placeholder"), port=port)
