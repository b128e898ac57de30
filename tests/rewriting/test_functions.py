"""Variables are followed through calls, loops and choices, per call site."""

import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import VarhideError, inspect, restore, rewrite
from tb_varhide.passes.options import Options
from tb_varhide.rewriting import analyze_original, rewrite_analyzed
from tb_varhide.sources import ModelGraph, open_source
from tests.support.graphs import LOGS, by_name, source_of, traced


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture
def weights(tf):
    """Their shapes tell them apart in a trace, which has lost their names."""
    return tf.Variable(tf.ones([2])), tf.Variable(tf.ones([1, 2]))


def computations(graph):
    return {tuple(v["shape"]): v["computations"] for v in inspect(graph).to_json()["variables"] if v["shape"]}


def test_one_body_called_with_different_variables(tf, weights):
    a, b = tf.Variable(tf.ones([2])), tf.Variable(tf.ones([2]))
    scale = tf.function(lambda x, w: x * w)
    report = inspect(traced(lambda x: scale(scale(scale(x, a), a), b) + 1, [2])).to_json()
    assert sorted(variable["computations"] for variable in report["variables"]) == [1, 2]


def test_only_one_branch_of_a_choice_runs(tf, weights):
    a, b = weights

    def model(x):
        x = tf.cond(x[0, 0] > 0, lambda: x * a, lambda: x * a * b)
        branches = [lambda: x + b, lambda: x - b, lambda: x]
        return tf.switch_case(tf.cast(x[0, 0], "int32"), branches)

    assert computations(traced(model, [1, 2])) == {(2,): 1, (1, 2): 2}


def test_a_loop_body_is_one_use_and_its_condition_none(tf, weights):
    a, b = weights

    def model(x):
        x = tf.while_loop(lambda x: x[0, 0] < 9, lambda x: [x * a * b], [x])[0]
        return x * b

    assert computations(traced(model, [1, 2])) == {(2,): 1, (1, 2): 2}


def test_a_function_can_be_an_op(tf):
    from tensorflow.python.framework.function import Defun

    with tf.Graph().as_default() as graph:
        w = tf.compat.v1.get_variable("w", [2], use_resource=True)
        scale = Defun(tf.float32, func_name="Scale")(lambda x: x * w)
        scale(scale(tf.compat.v1.placeholder("float32", [2])))
    assert "Scale" in {node.op for node in graph.as_graph_def().node}
    assert computations(graph) == {(2,): 2}


def test_inlined_bodies_run_as_the_calls_did(tf):
    @tf.function
    def largest(x):
        values, indices = tf.math.top_k(x)
        return tf.cast(indices, "float32"), values

    graph = traced(lambda x: tf.subtract(*largest(x * 2), name="result"), [3])
    inlined = rewrite(graph, inline=True)
    assert not inlined.library.function
    del inlined.node[[node.op for node in inlined.node].index("PartitionedCall")]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(inlined.SerializeToString()), name="")
        assert session.run("result:0", {"x:0": [1, 5, 2]}) == [1 - 10]


def test_calls_stay_closed_unless_the_top_level_only_wraps_them(tf, weights):
    scale = tf.function(lambda x: x * weights[0])

    def ops(function, **options):
        return {node.op for node in rewrite(traced(function, [2]), **options).node}

    assert "Mul" not in ops(lambda x: scale(x) + 1)
    assert "Mul" in ops(lambda x: scale(x) + 1, inline=True)
    assert "Mul" in ops(lambda x: scale(x))
    assert "Mul" not in ops(lambda x: scale(x), inline=False)


@pytest.mark.parametrize("version", ["keras2", "keras3"])
def test_a_saved_model_shows_its_signature_and_restores_whole(version):
    model = open_source(LOGS / version / "saved_model").select().load()
    rewritten = rewrite_analyzed(analyze_original(model), Options()).graph_def
    nodes = by_name(rewritten)
    assert sum(node.op == "MatMul" for node in nodes.values()) == 4
    assert not rewritten.library.function
    assert "saver_filename" not in nodes
    assert all("/encoder/" in name for name, node in nodes.items() if node.op == "VarHandleOp")
    assert all(source_of(text) in nodes for node in nodes.values() for text in node.input)
    assert restore(rewritten) == model.graph_def
    assert rewrite_analyzed(analyze_original(ModelGraph(rewritten)), Options()).graph_def == rewritten


def calling(levels, calls_per_level, last_calls=None):
    graph = GraphDef(node=[{"name": "call", "op": "f0"}])
    for level in range(levels):
        function = graph.library.function.add(signature={"name": f"f{level}"})
        callee = f"f{level + 1}" if level + 1 < levels else last_calls or "NoOp"
        for call in range(calls_per_level):
            function.node_def.add(name=f"call_{call}", op=callee)
    return graph


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (calling(2, 1, last_calls="f0"), "'f0' is recursive"),
        (calling(40, 2), "would add 2,199,023,255,550 nodes"),
        (calling(2_000, 1), "nest more than 64 deep"),
    ],
)
def test_calls_that_cannot_be_expanded_stop_with_a_message(graph, cause):
    with pytest.raises(VarhideError, match=cause):
        rewrite(graph, inline=True)
    with pytest.raises(VarhideError, match=cause):
        inspect(graph)
    with pytest.warns(match=cause):
        assert restore(rewrite(graph)) == graph


def test_two_calls_of_a_function_in_a_saved_model_fold(tf, tmp_path):
    module = tf.Module()
    module.w = tf.Variable([1.0])
    tower, spec = tf.function(lambda x: x * module.w), tf.TensorSpec([1])
    module.compare = tf.function(lambda a, b: tower(a) - tower(b), input_signature=[spec, spec])
    tf.saved_model.save(module, str(tmp_path))
    rewritten = rewrite_analyzed(analyze_original(open_source(tmp_path).select().load()), Options()).graph_def
    products = sorted(node.name.split("/") for node in rewritten.node if node.op == "Mul")
    assert [path[1:] for path in products] == [["call_1", "mul"], ["call_2", "mul"]]
    assert products[0][0] == products[1][0]
    assert [node.name for node in rewritten.node if node.op == "Identity" and "/" not in node.name] == [
        "Identity"
    ]
