"""ProviderSource over both of TensorBoard's own data providers."""

import shutil
import subprocess
import time
from unittest import mock

import pytest
from tensorboard.backend.event_processing.data_provider import MultiplexerDataProvider
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.context import RequestContext
from tensorboard.data import server_ingester
from tensorboard.util import grpc_util

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import event_file, op_graph_event
from tb_varhide.sources import open_source
from tb_varhide.sources.provider import ProviderSource

RUNS = ["keras2/siamese_lstm_fit/train", "keras3/generator_twice_fit/train", "keras3/traced_twice/second"]


def wait_until(condition, reload):
    for _ in range(600):
        reload()
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("TensorBoard did not load the logs")


@pytest.fixture(params=["python", "load_fast"])
def served(request, logs, tmp_path):
    """A data provider for tmp_path, and a function that lets it catch up."""
    for run in RUNS:
        shutil.copytree(logs / run, tmp_path / run)
    if request.param == "python":
        multiplexer = EventMultiplexer()
        provider = MultiplexerDataProvider(multiplexer, str(tmp_path))
        yield provider, lambda: multiplexer.AddRunsFromDirectory(str(tmp_path)).Reload()
        return
    try:
        binary = server_ingester.get_server_binary()
    except server_ingester.NoDataServerError:
        pytest.skip("TensorBoard's data server is not built for this platform")
    started = []
    popen = subprocess.Popen
    ingester = server_ingester.SubprocessServerDataIngester(
        binary,
        str(tmp_path),
        reload_interval=1,
        channel_creds_type=grpc_util.ChannelCredsType.LOCAL,
    )
    with mock.patch(
        "subprocess.Popen", lambda *args, **options: started.append(popen(*args, **options)) or started[-1]
    ):
        ingester.start()
    yield ingester.data_provider, lambda: None
    with started[0] as server:
        server.kill()


def source_of(provider, warn=pytest.fail):
    return ProviderSource(provider, RequestContext(), "", warn, getattr(provider, "_multiplexer", None))


def test_gives_what_the_event_files_give(served, tmp_path):
    provider, reload = served
    source, files = source_of(provider), open_source(tmp_path)
    wait_until(lambda: source.runs() == RUNS and len(source.graphs(RUNS[0])) == 2, reload)
    for run in RUNS:
        assert source.graphs(run) == files.graphs(run)
        assert source.select(run).load() == files.select(run).load()
    with pytest.raises(VarhideError, match="no run 'absent'"):
        source.graphs("absent")


def test_listing_reads_no_graph(served):
    provider, reload = served
    wait_until(lambda: source_of(provider).runs() == RUNS, reload)
    spy = mock.Mock(wraps=provider)
    assert list(source_of(spy).versions()) == RUNS
    assert len(spy.method_calls) <= 8 and not spy.read_blob.called


def test_graph_logged_again_replaces_the_old_one(served, tmp_path):
    provider, reload = served
    source = source_of(provider)
    (tmp_path / "run").mkdir()
    versions = [None]
    for index in range(3):
        graph = GraphDef(node=[{"name": f"version_{index}", "op": "NoOp"}])
        (tmp_path / "run" / f"events.out.tfevents.{index}").write_bytes(event_file([op_graph_event(graph)]))
        wait_until(lambda: source.versions().get("run") != versions[-1], reload)
        versions.append(source.version("run"))
        assert source.select("run").load().graph_def == graph


def test_the_default_is_the_model_that_was_logged_last(served, tmp_path, event_record):
    provider, reload = served
    source = source_of(provider)
    (file,) = (tmp_path / RUNS[1]).iterdir()
    wait_until(lambda: RUNS[1] in source.runs(), reload)
    for name, wall_time, kind in ("older", 1, "layers"), ("newer", 2**32, "ops"):
        before = source.version(RUNS[1])
        graph = GraphDef(node=[{"name": name, "op": "NoOp"}])
        with file.open("ab") as stream:
            stream.write(event_record(wall_time=wall_time, graph_def=graph.SerializeToString()))
        wait_until(lambda: source.version(RUNS[1]) != before, reload)  # noqa: B023
        assert source.select(RUNS[1]).kind == open_source(tmp_path).select(RUNS[1]).kind == kind


def test_unreadable_graph_hides_no_other(served, tmp_path, event_record):
    provider, reload = served
    (file,) = (tmp_path / RUNS[1]).iterdir()
    with file.open("ab") as stream:
        stream.write(event_record(wall_time=time.time(), graph_def=b"\x0a\x7fshort"))
    warnings = []
    source = source_of(provider, warnings.append)
    wait_until(lambda: RUNS[1] in source.runs() and source.graphs(RUNS[1]) and warnings, reload)
    assert source.select(RUNS[1]).kind == "layers"
    assert warnings[0].startswith(f"run {RUNS[1]!r}: not a valid GraphDef")
