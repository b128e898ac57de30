import json
import os
import re
import signal
import socket
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.event_files import event_file, op_graph_event
from tests.support.graphs import sketch


class Server:
    def __init__(self, process):
        self.process = process
        line = process.stdout.readline().decode()
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/#varhide\n", line), process.stderr.read()
        self.root = line.partition("#")[0]

    def get(self, route, **query):
        url = f"{self.root}data/plugin/varhide/{route}?{urlencode(query)}"
        with build_opener(ProxyHandler({})).open(url, timeout=60) as response:
            return json.load(response)

    def opening_view(self):
        """What the tab opens on, once TensorBoard has read that run."""
        start = self.get("runs")["start"]
        for _ in range(600):
            if start["run"] in [run["name"] for run in self.get("runs")["runs"]]:
                break
            time.sleep(0.1)
        return start, self.get("view", **{key: value for key, value in start.items() if value})

    def stop(self, number):
        self.process.send_signal(number)
        # The data server shares this pipe, so it closes only when that is gone too.
        assert b"Traceback" not in self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0


@pytest.fixture
def browser(tmp_path):
    """A browser that writes down its URL."""
    script = tmp_path / "browser"
    script.write_text('#!/bin/sh\necho "$1" >> visited\necho opened')
    script.chmod(0o755)
    return {"BROWSER": str(script)}


def test_show_serves_a_file_and_leaves_nothing_behind(cli, graphs, browser):
    os.mkdir("temporary")
    environment = browser | {"TMPDIR": os.path.abspath("temporary")}
    source = graphs / "keras2/saved_model"
    server = Server(cli.start("show", source, "--graph", "layers", "--port", 0, env=environment))
    start, view = server.opening_view()
    assert start == {"run": "saved_model", "graph": "layers"}
    assert "encoder" in [box["label"] for box in view["boxes"]]
    server.stop(signal.SIGTERM)
    assert os.listdir("temporary") == []
    assert not Path("visited").exists()


def test_show_serves_a_whole_logdir_without_tensorflow(cli, graphs):
    Path("tensorflow.py").write_text("raise SystemExit('TensorFlow was imported')")
    logdir = graphs / "keras3/traced_twice"
    server = Server(cli.start("show", logdir, "--run", "second", "--port", 0, env={"PYTHONPATH": "."}))
    start, view = server.opening_view()
    assert start["run"] == "second"
    assert "x2" in [box["badge"] for box in view["boxes"]]
    server.stop(signal.SIGINT)


@pytest.mark.parametrize(("choice", "shown"), [([], "new"), (["--graph", "graph"], "old")])
def test_show_finds_each_graph_of_a_run_that_was_logged_twice(choice, shown, cli):
    os.makedirs("logs/run")
    for number, name in enumerate(["old", "new"]):
        graph = GraphDef(node=[{"name": name, "op": "Placeholder"}])
        Path(f"logs/run/events.out.tfevents.{number}").write_bytes(event_file([op_graph_event(graph)]))
    server = Server(cli.start("show", "logs", "--run", "run", *choice, "--port", 0))
    assert [box["label"] for box in server.opening_view()[1]["boxes"]] == [shown]
    server.stop(signal.SIGINT)


def test_show_hands_the_folds_that_were_asked_for_to_the_tab(cli):
    graph = sketch("x Placeholder\nleft/Relu Relu x\nright/Relu Relu x")
    Path("graph.pb").write_bytes(graph.SerializeToString())
    server = Server(cli.start("show", "graph.pb", "--fold-scope", "right=left", "--port", 0))
    start = server.get("runs")["start"]
    view = server.get(
        "view", run=start["run"], state=json.dumps({"foldScopes": start["foldScopes"], "depth": 2})
    )
    assert {"left/call_1", "left/call_2"} <= {box["name"] for box in view["boxes"]}
    server.stop(signal.SIGINT)


def test_demo_opens_on_a_module_with_two_calls(cli):
    server = Server(cli.start("demo", "--port", 0))
    assert "x2" in [box["badge"] for box in server.opening_view()[1]["boxes"]]
    server.stop(signal.SIGINT)


def test_a_terminal_gets_a_browser(cli, model, browser):
    terminal = cli.on_terminal("show", model, "--port", 0, env=browser)
    shown = terminal.read_until("opened")
    terminal.process.terminate()
    terminal.read_all()
    assert Path("visited").read_text().split() == re.findall(r"http\S+#varhide", shown)


def test_a_bad_path_fails_at_once(cli):
    assert cli("show", "missing", "--port", 0).error == "missing: no such file or folder"


def test_a_port_in_use_is_named(cli, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in cli("show", model, "--port", port).error
