import gzip
import json
import shutil

import pytest
from tensorboard.compat.proto.config_pb2 import RunMetadata
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.event_files import framed
from tb_varhide.sources import open_bytes, open_source
from tb_varhide.sources.protos import SavedModel

TRACE = "graph_run_metadata_graph"


def graph_of(size, op="NoOp"):
    return GraphDef(node=[{"name": f"n{index}", "op": op} for index in range(size)])


def trace_of(*sizes):
    functions = [{"pre_optimization_graph": graph_of(size)} for size in sizes]
    return RunMetadata(function_graphs=functions).SerializeToString()


def listing(data):
    warnings = []
    entries = open_bytes(data, "input", warn=warnings.append).graphs(".")
    return [(entry.name, entry.node_count) for entry in entries], warnings


def test_every_fixture_opens(logs):
    source = open_source(logs, warn=pytest.fail)
    for run in source.runs():
        entries = source.graphs(run)
        assert len({entry.name for entry in entries}) == len(entries) > 0
        for entry in entries:
            model = entry.load()
            assert (entry.run, entry.kind, entry.node_count) == (run, model.kind, len(model.graph_def.node))
    for case in json.loads((logs / "expected.json").read_text()):
        assert source.select(run=case).kind == "ops"


def test_default_of_real_logs_is_the_op_graph_else_the_layer_graph(logs):
    source = open_source(logs)
    assert [entry.kind for entry in source.graphs("keras2/generator_twice_fit/train")] == ["ops", "layers"]
    assert source.select("tf2.1/generator_twice").kind == "ops"
    assert source.select("keras3/generator_twice_fit").kind == "layers"
    model, *eager = source.graphs("keras3/traced_twice/second")
    assert model.node_count == source.select("keras3/traced_twice/first").node_count
    assert len(eager) == 34 and all(entry.tag == "trace" and entry.node_count < 10 for entry in eager)


def test_graph_and_its_meta_graph_are_one_entry_with_the_facts(logs):
    (entry,) = open_source(logs / "tf1.15/synchronization").graphs(".")
    assert entry.load().variables["meter/total"].aggregation == "SUM"


def test_several_run_graphs_keep_their_names_and_the_newest_is_the_default(event_record):
    small, large, other = (
        event_record(graph_def=graph.SerializeToString())
        for graph in (graph_of(1), graph_of(3), graph_of(3, "B"))
    )
    assert listing(large + small + large) == ([("graph", 3), ("graph-2", 1)], [])
    assert listing(large + small + other) == ([("graph-3", 3), ("graph", 3), ("graph-2", 1)], [])
    assert listing(large + other + large) == ([("graph", 3), ("graph-2", 3)], [])
    assert listing(large + small) == ([("graph-2", 1), ("graph", 3)], [])


def test_the_wall_time_tells_which_is_newest(event_record):
    new, old = (event_record(wall_time=time, graph_def=graph_of(time).SerializeToString()) for time in (2, 1))
    assert listing(new + old) == ([("graph", 2), ("graph-2", 1)], [])


@pytest.mark.parametrize(
    ("times", "default"), [([10.01], "graph"), ([9], "graph"), ([60], "layers"), ([10.01, 10.5], "layers-2")]
)
def test_a_layer_graph_is_a_newer_model_unless_it_came_with_the_op_graph(
    times, default, event_record, summary_record
):
    data = event_record(wall_time=10, graph_def=graph_of(50).SerializeToString())
    for time in times:
        layers = [{"class_name": "Dense", "config": {"name": f"at_{time}"}}]
        model = json.dumps({"class_name": "Sequential", "config": {"name": "model", "layers": layers}})
        data += summary_record("graph_keras_model", "keras", model.encode(), wall_time=time)
    assert listing(data)[0][0][0] == default


def test_a_trace_opens_on_the_model_that_ran_last(tmp_path):
    import tensorflow as tf

    def traced(run):
        writer = tf.summary.create_file_writer(str(tmp_path))
        tf.summary.trace_on(graph=True)
        run()
        with writer.as_default():
            tf.summary.trace_export("trace", step=0)
        writer.close()
        warnings = []
        graph = open_source(tmp_path, warn=warnings.append).select().load().graph_def
        return {node.op for node in graph.node} & {"Sin", "Cos", "Tan"}, warnings

    w = tf.Variable(tf.eye(2))
    leftover = tf.function(lambda x: tf.sin(x @ w @ w @ w), autograph=False)
    model = tf.function(lambda x: tf.cos(x @ w), autograph=False)
    helper = tf.function(lambda y: tf.tan(y), autograph=False)
    assert traced(lambda: helper(model(leftover(tf.eye(2)))) @ w) == ({"Cos"}, [])
    ops, (warning,) = traced(lambda: tf.tan(tf.eye(3) @ tf.eye(3)))
    assert ops == {"Cos"} and "only single ops that ran eagerly" in warning


def test_logged_meta_graph_opens_on_its_serving_signature(event_record, logs):
    (meta_graph,) = SavedModel.FromString(
        (logs / "keras3/saved_model/saved_model.pb").read_bytes()
    ).meta_graphs
    graphs, _ = listing(event_record(meta_graph_def=meta_graph.SerializeToString()))
    assert [name for name, _ in graphs] == ["serving_default", "graph", "serve"]


def test_traces_are_named_by_tag_step_and_position(summary_record):
    data = (
        summary_record(TRACE, "a", trace_of(2), step=1)
        + summary_record(None, "a", trace_of(5, 0, 3), step=7)
        + summary_record("graph_run_metadata", "empty", trace_of())
        + summary_record("text", "note", b"not a trace")
    )
    assert listing(data) == ([("a@7/2", 3), ("a", 2), ("a@7/1", 5)], [])


def test_file_without_a_graph(event_record, summary_record, refusal):
    data = event_record(file_version="brain.Event:2") + summary_record(TRACE, "empty", trace_of())
    assert "holds no graph" in refusal(data)


@pytest.mark.parametrize("kept", [1, 11, 12, 20, -1])
def test_cut_off_record_is_a_warning_while_a_graph_is_whole(kept, event_file, event_record, refusal):
    whole = event_file("tf1.15/towers").read_bytes()
    rest = event_record(graph_def=graph_of(999).SerializeToString())[:kept]
    warning = f"input: the last record, at byte {len(whole)}, is cut off or still being written"
    assert listing(whole + rest) == (listing(whole)[0], [warning])
    assert "cut off" in refusal(event_record(file_version="brain.Event:2") + rest)


def test_failed_checksum(event_file, event_record, refusal):
    data = bytearray(event_file("keras3/name_collision_traced").read_bytes())
    data[5000] ^= 1
    assert refusal(bytes(data)) == "input: the record at byte 78 fails its checksum"
    graphs, warnings = listing(bytes(data) + event_record(graph_def=graph_of(2).SerializeToString()))
    assert (graphs, len(warnings)) == ([("graph", 2)], 1)
    data[79] ^= 1
    assert "the length of the record at byte 78 fails its checksum" in refusal(bytes(data))
    data[0] ^= 1
    assert "the length of the record at byte 0 fails its checksum" in refusal(bytes(data))


def test_unreadable_graphs_do_not_hide_the_others(event_record, summary_record):
    graphs, warnings = listing(
        event_record(graph_def=b"\x0a\x7fshort")
        + summary_record("graph_keras_model", "keras", b"{broken")
        + summary_record(TRACE, "trace", trace_of(4))
    )
    assert graphs == [("trace", 4)]
    assert len(warnings) == 2 and warnings[0].startswith("input, record at byte 0: not a valid GraphDef")


def test_data_set_in_the_same_framing(refusal):
    assert "TFRecord data set" in refusal(framed(b"\xff\xff not an event"))


@pytest.fixture
def logdir(tmp_path, event_file, event_record):
    for run, fixture in ("gan/train", "gan_ref_variables"), ("towers é", "towers"):
        (tmp_path / run).mkdir(parents=True)
        shutil.copy(event_file(f"tf1.15/{fixture}"), tmp_path / run)
    (tmp_path / "gan/validation").mkdir()
    (tmp_path / "gan/validation/events.out.tfevents.1").write_bytes(
        event_record(file_version="brain.Event:2")
    )
    return tmp_path


def test_runs_and_files(logdir):
    source = open_source(logdir)
    assert source.is_logdir and source.runs() == ["gan/train", "gan/validation", "towers é"]
    assert set(source.files) == set(logdir.rglob("*tfevents*"))
    assert source.graphs("gan/validation") == []


@pytest.mark.parametrize("run", ["gan/train", "gan", "gan/", "./gan", "gan\\train"])
def test_run_is_found_from_the_folder_above(run, logdir):
    assert open_source(logdir).select(run).run == "gan/train"


def test_run_without_a_graph_needs_no_choice(logdir):
    assert open_source(logdir / "gan").select().run == "train"


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ({}, "several runs hold a graph; choose one of 'gan/train', 'towers é'"),
        ({"run": "gan/trian"}, "there is no run 'gan/trian'; did you mean 'gan/train'?"),
        ({"run": "../x"}, "there is no run '../x'; the runs are 'gan/train', 'gan/validation', 'towers é'"),
        ({"run": "gan/validation"}, "run 'gan/validation' holds no graph; tb_varhide.log_model() logs one"),
        ({"run": "gan", "graph": "x"}, "run 'gan/train' has no graph 'x'; the graphs are 'graph'"),
        ({"run": "gan", "tag": "x"}, "run 'gan/train' has no tag 'x'; it has no tags"),
    ],
)
def test_unclear_choice_lists_the_choices(choice, message, logdir):
    with pytest.raises(VarhideError) as caught:
        open_source(logdir).select(**choice)
    assert str(caught.value) == f"{logdir}: {message}"


def test_choice_by_tag_and_name(logs):
    source = open_source(logs)
    assert source.select("keras2/siamese_lstm_fit", tag="keras").kind == "layers"
    assert source.select("keras3/traced_twice/second", tag="trace", graph="trace/4").node_count == 6


def test_graph_logged_again_is_noticed(logdir, event_record):
    source = open_source(logdir)
    versions = {run: source.version(run) for run in source.runs()}
    assert source.select("gan").name == "graph"
    (logdir / "gan/train/events.out.tfevents.9").write_bytes(
        gzip.compress(event_record(graph_def=graph_of(999).SerializeToString()))
    )
    assert [run for run in versions if source.version(run) != versions[run]] == ["gan/train"]
    assert source.select("gan").node_count == 999


def test_damaged_run_or_file_hides_no_other(logdir):
    (logdir / "broken").mkdir()
    for file in "broken/events.out.tfevents.0", "gan/train/events.out.tfevents.0", "gan/train/._a.tfevents":
        (logdir / file).write_bytes(b"nothing but noise")
    warnings = []
    source = open_source(logdir, warn=warnings.append)
    with pytest.raises(VarhideError, match=r"broken.events\.out\.tfevents\.0: .*checksum"):
        source.graphs("broken")
    assert source.select("gan") == source.graphs("gan/train")[0]
    assert len(warnings) == 1


def test_links_are_followed_but_not_in_circles(logdir, logs):
    (logdir / "linked").symlink_to(logs / "tf1.15/tied_weights")
    (logdir / "gan/again").symlink_to(logdir)
    assert open_source(logdir).runs() == ["gan/train", "gan/validation", "linked", "towers é"]
