import gzip
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.event_files import framed
from tests.browser.server import tensorboard


def inputs(graph):
    return {node.name: list(node.input) for node in graph.node}


def test_the_graph_goes_to_stdout_and_the_summary_to_stderr(cli, model, parse):
    result = cli.ok("rewrite", model)
    assert inputs(parse(result.out))["layer/call_2/MatMul"] == ["b"]
    assert "layer (2 calls)" in result.err


@pytest.mark.parametrize(
    ("flags", "node", "expected"),
    [
        ("--fold never", "layer_1/MatMul", ["b"]),
        ("--fold never --keep-variable-edges", "layer_1/MatMul", ["b", "layer/w/read"]),
        ("--fold never", "sum", ["layer/MatMul", "cast", "^check"]),
        ("--fold never --hide-control all", "sum", ["layer/MatMul", "cast"]),
        ("--fold never --hide-op Cast --hide-op Assert", "sum", ["layer/MatMul", "layer_1/MatMul"]),
        ("--fold never --hide-box layer_1", "cast", ["b"]),
    ],
)
def test_switches(cli, model, parse, flags, node, expected):
    found = inputs(parse(cli.ok("rewrite", model, *flags.split()).out))[node]
    assert [name for name in found if name != "^a"] == expected


def test_fold_scope_folds_what_no_variable_proves(cli, graphs, parse):
    result = cli.ok("rewrite", graphs / "tf1.15/unshared_layers", "--fold-scope", "dense_1=dense")
    assert "dense/call_2/MatMul" in inputs(parse(result.out))


def test_hide_training_drops_the_optimizer(cli, graphs, parse):
    def ops(*flags):
        return {
            node.op for node in parse(cli.ok("rewrite", graphs / "tf1.15/gan_ref_variables", *flags).out).node
        }

    assert "ApplyAdam" in ops() - ops("--hide-training")


@pytest.mark.parametrize(("flag", "is_expanded"), [("--inline", True), ("--no-inline", False)])
def test_inline(cli, graphs, parse, flag, is_expanded):
    graph = parse(cli.ok("rewrite", graphs / "keras2/saved_model", flag).out)
    assert any(node.op == "MatMul" for node in graph.node) == is_expanded


@pytest.mark.parametrize("name", ["out.pbtxt", "OUT.PB", "out.pb.gz", "out.pbtxt.gz", "é out"])
def test_the_extension_picks_the_encoding_and_restore_undoes_each(cli, model, parse, name):
    assert cli.ok("rewrite", model, "-o", name).out == ""
    data = Path(name).read_bytes()
    data = gzip.decompress(data) if name.endswith(".gz") else data
    graph = GraphDef.FromString(data) if name in ("OUT.PB", "out.pb.gz") else parse(data)
    assert "layer/call_2/MatMul" in inputs(graph)
    assert parse(cli.ok("restore", name).out) == parse(model.read_text())


def test_both_commands_work_as_filters(cli, model, parse):
    rewritten = cli.ok("rewrite", "-", input=model.read_bytes()).out
    assert parse(rewritten) != parse(model.read_text())
    assert parse(cli.ok("restore", "-", "-o", "-", input=rewritten.encode()).out) == parse(model.read_text())


def test_restore_copies_a_graph_that_was_never_rewritten(cli, model, parse):
    result = cli.ok("restore", model)
    assert parse(result.out) == parse(model.read_text())
    assert "never rewritten" in result.err


def test_restore_names_the_file_that_was_edited(cli, model):
    Path("edited.pbtxt").write_text(cli.ok("rewrite", model).out.replace("AddV2", "Mul"))
    assert cli("restore", "edited.pbtxt").error.startswith("edited.pbtxt: this rewritten graph was edited")


@pytest.fixture
def logs(tmp_path, graphs):
    shutil.copytree(graphs / "tf1.15/sonnet_chained", tmp_path / "logs/a")
    shutil.copytree(graphs / "tf1.15/tied_weights", tmp_path / "logs/b/train")
    return Path("logs")


def runs_of(logdir):
    files = (file for file in Path(logdir).rglob("*tfevents*") if file.stat().st_size)
    return sorted(file.parent.relative_to(logdir).as_posix() for file in files)


def test_a_logdir_keeps_its_runs_and_is_restored(cli, logs, logged_graph):
    cli.ok("rewrite", logs, "-o", "new/simple")
    assert runs_of("new/simple") == ["a", "b/train"]
    assert any(name.startswith("main_module/call_2/") for name in inputs(logged_graph("new/simple/a")))
    cli.ok("restore", "new/simple", "-o", "back")
    for run in runs_of(logs):
        assert logged_graph(Path("back", run)) == logged_graph(logs / run)


def test_a_bad_run_is_named_and_the_others_are_written(cli, logs):
    (logs / "ab").mkdir()
    (logs / "ab/events.out.tfevents.1").write_bytes(bytes(range(256)))
    result = cli("rewrite", logs, "-o", "simple")
    assert result.status == 2
    assert "error: logs/ab/events.out.tfevents.1: " in result.err
    assert runs_of("simple") == ["a", "b/train"]


def test_a_run_with_no_graph_is_skipped(cli, logs):
    (logs / "validation").mkdir()
    (logs / "validation/events.out.tfevents.1").write_bytes(framed(Event(step=1).SerializeToString()))
    assert "logs/validation: skipped" in cli.ok("rewrite", logs, "-o", "simple").err
    assert "holds no graph" in cli("rewrite", logs / "validation", "-o", "none").error
    assert not Path("none").exists()


def test_run_picks_a_run_or_a_folder_of_runs(cli, logs, parse):
    cli.ok("rewrite", logs, "--run", "b", "-o", "simple")
    assert runs_of("simple") == ["b/train"]
    cli.ok("rewrite", logs, "--run", "b/train", "-o", "one.pbtxt")
    assert "embed/W" in inputs(parse(Path("one.pbtxt").read_text()))


def test_several_runs_do_not_go_to_one_file(cli, logs):
    assert "'a', 'b/train'" in cli("rewrite", logs, "-o", "all.pb").error


def test_a_file_becomes_a_logdir_when_the_output_is_a_folder(cli, model, logged_graph):
    cli.ok("rewrite", model, "-o", "simple/")
    assert "layer/call_2/MatMul" in inputs(logged_graph("simple"))


def test_writing_again_replaces_our_runs_and_does_not_read_them(cli, logs, logged_graph):
    cli.ok("rewrite", logs, "-o", logs / "simple")
    (logs / "simple/notes").write_text("mine")
    cli.ok("rewrite", logs, "-o", logs / "simple", "--fold", "never")
    assert runs_of(logs / "simple") == ["a", "b/train"]
    assert any(name.startswith("main_module_2/") for name in inputs(logged_graph(logs / "simple/a")))
    assert (logs / "simple/notes").read_text() == "mine"


@pytest.mark.parametrize("load_fast", ["auto", "false"])
def test_a_running_tensorboard_sees_each_rewrite(cli, model, load_fast):
    def comes_to_serve(name):
        for _ in range(600):
            with suppress(HTTPError), urlopen(f"{address}data/plugin/graphs/graph?run=.") as response:
                if f'name: "{name}"' in response.read().decode():
                    return True
            time.sleep(0.1)
        return False

    cli.ok("rewrite", model, "-o", "simple/")
    with tensorboard(Path("simple"), "--load_fast", load_fast, "--reload_interval", "1") as address:
        assert comes_to_serve("layer/call_2/MatMul")
        cli.ok("rewrite", model, "-o", "simple/", "--fold", "never")
        assert comes_to_serve("layer_1/MatMul")


def test_a_replaced_event_file_is_emptied_and_later_removed(cli, model):
    Path("simple").mkdir()
    earlier = Path("simple/events.out.tfevents.varhide")
    earlier.write_text("old")
    cli.ok("rewrite", model, "-o", "simple")
    assert earlier.read_text() == ""
    os.utime(earlier, (0, 0))
    cli.ok("rewrite", model, "-o", "simple")
    assert [bool(file.stat().st_size) for file in sorted(Path("simple").iterdir())] == [False, True]


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [("logs", "logs", "is the input"), ("logs/a", "logs/b/train", "already holds event files")],
)
def test_real_runs_are_never_written_into(cli, logs, files, source, output, cause):
    before = files()
    assert cause in cli("rewrite", source, "-o", output).error
    assert files() == before
