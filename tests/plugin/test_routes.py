"""The routes of a real TensorBoard process."""

import http.client
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef
from werkzeug.datastructures import FileStorage
from werkzeug.test import encode_multipart

from tb_varhide import limits, restore
from tb_varhide.frameworks.pytorch.files import OLD_MAGIC
from tests.browser.logs import write_run
from tests.browser.server import tensorboard
from tests.support.checkpoints import safetensors
from tests.support.graphs import LOGS, logged, sketch

SHARED_CALLS = {"towers": 4, "sonnet_chained": 2, "rnn_unrolled": 12, "gan_ref_variables": 2}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logs")
    for run in SHARED_CALLS:
        shutil.copytree(LOGS / "tf1.15" / run, logdir / run)
    write_run(logdir / "twins", sketch("x Relu\nx Relu"))
    with tensorboard(
        logdir, "--load_fast", "false", "--reload_interval", "0", "--reload_task", "blocking"
    ) as url:

        def request(route, body=None, headers=None, **parameters):
            connection = http.client.HTTPConnection(urlsplit(url).netloc)
            path = f"/data/plugin/varhide/{route}?{urlencode(parameters)}"
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            with connection.getresponse() as response:
                is_json = response.headers.get_content_type() == "application/json"
                return response.status, json.load(response) if is_json else response.read()

        yield request


def test_runs_are_listed(ask):
    assert [run["name"] for run in ask("runs")[1]["runs"] if not run["dropped"]] == sorted(
        [*SHARED_CALLS, "twins"]
    )


@pytest.mark.parametrize(
    ("route", "parameters", "status", "cause"),
    [
        ("view", {}, 400, "lacks the parameter 'run'"),
        ("view", {"run": "absent"}, 404, "no run 'absent'"),
        ("view", {"run": str(LOGS / "tf1.15/synchronization.meta")}, 404, "no run"),
        ("graphs", {"run": "../logs"}, 404, "no run"),
        ("view", {"run": "towers", "graph": "absent"}, 404, "no graph 'absent'"),
        ("view", {"run": "towers", "state": "{"}, 400, "not a JSON object"),
        ("view", {"run": "twins"}, 400, "2 nodes are named 'x'"),
        ("details", {"run": "towers"}, 400, "selection"),
        ("sharing", {"run": "towers", "content": "another"}, 409, "another graph"),
        ("hide", {"run": "towers"}, 400, "selection"),
        ("search", {"run": "towers"}, 400, "'query'"),
        ("download", {"run": "towers", "format": "exe"}, 400, "pb or pbtxt"),
        ("upload", {"name": "a.pb"}, 400, "takes POST"),
        ("upload", {"name": "a.pb", "body": b"\xff" * 99}, 400, "a.pb"),
    ],
)
def test_a_bad_request_is_answered_with_its_cause(ask, route, parameters, status, cause):
    answer = ask(route, **parameters)
    assert answer[0] == status
    assert cause in answer[1]["error"]


def test_an_upload_past_the_limit_is_refused_before_it_is_read(ask):
    status, answer = ask("upload", b"", {"Content-Length": str(limits.MAX_UPLOAD_BYTES + 1)}, name="big.pb")
    assert (status, "512 MiB" in answer["error"]) == (400, True)


@pytest.mark.parametrize("route", ["static/../tab.py", "static/%2e%2e/tab.py", "static/", "tab.py"])
def test_only_the_bundles_files_are_served(ask, route):
    assert ask("static/index.js")[0] == 200
    assert ask(route)[0] == 404


def test_a_dropped_path_cannot_leave_its_drop(ask):
    boundary, body = encode_multipart({"file": FileStorage(BytesIO(b"node {}"), "../graph.pbtxt")})
    status, answer = ask("upload", body, {"Content-Type": f"multipart/form-data; boundary={boundary}"})
    assert (status, "within the drop" in answer["error"]) == (400, True)


def test_a_file_may_be_the_whole_body_and_a_long_query_a_form(ask):
    run = ask("upload", str(sketch("x Placeholder")).encode(), name="plain.pbtxt")[1]["run"]
    form = urlencode({"run": run, "state": json.dumps({"closed": ["n:" + "a" * 100_000]})}).encode()
    view = ask("view", form, {"Content-Type": "application/x-www-form-urlencoded"})[1]
    assert [box["name"] for box in view["boxes"]] == ["x"]


def test_a_dropped_checkpoint_opens_or_names_the_command(ask):
    run = ask("upload", safetensors({"fc.weight": np.ones((2, 3))}), name="model.safetensors")[1]["run"]
    assert "fc" in [box["name"] for box in ask("view", run=run)[1]["boxes"]]
    status, answer = ask("upload", OLD_MAGIC, name="model.pt")
    assert (status, "run `tb-varhide show` on it" in answer["error"]) == (400, True)


def test_the_sharing_route_sends_all_rows_or_those_asked_for(ask):
    rows = ask("sharing", run="gan_ref_variables")[1]["rows"]
    part = ask("sharing", run="gan_ref_variables", filter="BIAS", shared="true", limit=2)[1]
    assert [row["name"] for row in part["rows"]] == [f"discriminator/fc{i}/bias" for i in range(2)]
    assert (part["counts"]["matches"], part["counts"]["rows"]) == (3, len(rows))


def test_a_download_restores(ask):
    status, content = ask("download", run="gan_ref_variables", format="pb")
    rewritten = GraphDef.FromString(content)
    assert status == 200
    assert "discriminator/call_2/fc0/MatMul" in [node.name for node in rewritten.node]
    assert restore(rewritten) == logged("tf1.15/gan_ref_variables").graph_def


def test_twenty_clients_each_get_their_own_answer(ask):
    def client(number):
        run, fold = list(SHARED_CALLS)[number % 4], number % 3 > 0
        view = ask("view", run=run, state=json.dumps({"fold": fold, "hideTraining": number % 5 > 0}))[1]
        has_module = any(box["kind"] == "module" for box in view["boxes"])
        assert has_module == (fold and run != "towers")
        notes = [row["note"] for row in ask("sharing", run=run)[1]["rows"] if row["kind"] == "variable"]
        assert any(f"shared by {SHARED_CALLS[run]} uses" in note for note in notes)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(client, range(120)))
