import pytest

from tb_varhide import VarhideError, rewrite
from tests.support.graphs import arrows, built, by_name, logged, new_names, sketch, texts, traced


def test_the_false_arrow_between_two_calls_goes():
    graph = logged("tf2.1/sequential_shared").graph_def
    flow = {
        ("Input_A", "sequential"),
        ("Input_B", "sequential_1"),
        ("sequential", "add"),
        ("sequential_1", "add"),
    }
    assert arrows(graph) == flow | {("sequential", "sequential_1")}
    assert arrows(rewrite(graph, fold="never")) == flow


def test_both_ends_of_a_hidden_edge_say_what_it_was():
    nodes = by_name(rewrite(logged("tf1.15/sonnet_chained").graph_def))
    users = ["main_module/call_1/MatMul", "main_module/call_2/MatMul"]
    assert texts(nodes["main_module/w"], "_varhide_used_by") == users
    assert list(nodes[users[0]].input) == ["x"]
    assert texts(nodes[users[0]], "_varhide_variables") == ["main_module/w"]
    assert texts(nodes[users[1]], "_varhide_sharing") == ["call 2 of 2 of main_module"]


def test_an_edge_within_the_variables_own_layer_stays():
    graph = logged("tf1.15/unshared_layers").graph_def
    assert rewrite(graph) == graph


def test_a_weight_that_enters_a_loop_is_hidden_and_the_loops_own_resources_are_not():
    graph = logged("tf1.15/rnn_while_loop").graph_def
    before, after = by_name(graph), by_name(rewrite(graph))
    assert not after["encoder/rnn/while/lstm_cell/MatMul/Enter"].input
    arrays = [node for node in before.values() if any(text.endswith("TensorArray") for text in node.input)]
    assert arrays
    assert all(after[node.name].input == node.input for node in arrays)


def test_a_traces_handles_move_to_their_layers():
    rewritten = rewrite(logged("keras3/siamese_batchnorm_traced").graph_def)
    handles = [node.name for node in rewritten.node if node.op == "_Arg"]
    assert [name for name in handles if "/" not in name] == ["x_0", "x_1"]
    layers = [name.split("/")[-2] for name in handles if "/" in name]
    assert sorted(layers) == ["batch_normalization"] * 4 + ["dense"] * 2 + ["dense_1"] * 2


def test_tables_and_iterators_are_no_variables():
    import tensorflow as tf

    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer([1], [2.0]), 0.0)
    iterator, scale = iter(tf.data.Dataset.from_tensors(1).repeat()), tf.Variable(1.0)

    def model():
        results = []
        for name in ("a", "b"):
            with tf.name_scope(name):
                results.append(table.lookup(next(iterator)) * scale)
        return results

    graph = traced(model)
    before, after = by_name(graph), by_name(rewrite(graph))
    assert not after["b/mul/ReadVariableOp"].input
    others = [name for name, node in before.items() if node.op in ("LookupTableFindV2", "IteratorGetNext")]
    assert len(others) == 4
    assert all(after[name].input == before[name].input for name in others)


CONTROLLED = """
    x Placeholder
    a/w VarHandleOp
    a/read ReadVariableOp a/w
    a/mul Mul x a/read
    check Assert x
    gather NoOp ^a/read
    wait NoOp ^gather
    out Identity a/mul ^wait ^check
"""


@pytest.mark.parametrize(
    ("choice", "controls", "gatherers"),
    [(None, ["^check"], False), ("all", [], False), ("none", ["^wait", "^check"], True)],
)
def test_control_edges(choice, controls, gatherers):
    nodes = by_name(rewrite(sketch(CONTROLLED), hide_control=choice))
    assert list(nodes["out"].input) == ["a/mul", *controls]
    assert ("gather" in nodes, "wait" in nodes) == (gatherers, gatherers)


def test_keeping_variable_edges_keeps_their_control_edges_too():
    assert rewrite(sketch(CONTROLLED), hide_variable_edges=False) == sketch(CONTROLLED)


def test_training_ops_go_by_role():
    rewritten = rewrite(logged("tf1.15/gan_ref_variables").graph_def, hide_training=True)
    assert {node.name.split("/")[0] for node in rewritten.node} == {
        "generator",
        "discriminator",
        "real",
        "loss",
    }
    assert not {node.op for node in rewritten.node} & {"Assign", "RandomUniform", "ApplyAdam"}


def test_a_loss_that_only_a_summary_reads_is_still_the_models():
    def build(v1):
        with v1.variable_scope("layer"):
            y = v1.matmul(v1.placeholder("float32", [None, 2], "x"), v1.get_variable("w", [2, 2]))
        loss = v1.reduce_mean(v1.square(y), name="loss")
        v1.summary.scalar("watch", loss)
        v1.summary.histogram("weights", v1.trainable_variables()[0])
        v1.train.AdamOptimizer().minimize(loss, v1.train.get_or_create_global_step())

    rewritten = rewrite(built(build), hide_training=True)
    boxes = {node.name.split("/")[0] for node in rewritten.node if node.op != "Const"}
    assert boxes == {"layer", "Square", "loss"}


CASTS = """
    x Placeholder
    shape Const
    prepare/Reshape Reshape x shape
    prepare/Cast Cast prepare/Reshape
    y Relu prepare/Cast
"""


@pytest.mark.parametrize("options", [{"hide_ops": ["Cast", "Reshape"]}, {"hide_boxes": ["prepare"]}])
def test_the_path_through_hidden_ops_is_kept(options):
    rewritten = rewrite(sketch(CASTS), **options)
    assert {node.name: list(node.input) for node in rewritten.node} == {"x": [], "y": ["x"]}


def test_an_unknown_box_or_choice_is_named():
    with pytest.raises(VarhideError, match="'prepar'"):
        rewrite(sketch(CASTS), hide_boxes=["prepar"])
    with pytest.raises(VarhideError, match="fold must be one of auto, always, never"):
        rewrite(sketch(CASTS), fold="yes")


def test_colocation_follows_a_rename():
    graph = logged("tf1.15/partitioned").graph_def
    rewritten = rewrite(graph)
    names, nodes = new_names(rewritten), by_name(rewritten)
    for node in graph.node:
        expected = [f"loc:@{names[text.removeprefix('loc:@')]}" for text in texts(node, "_class")]
        assert texts(nodes[names[node.name]], "_class") == expected


def test_duplicate_names_are_refused():
    with pytest.raises(VarhideError, match="2 nodes are named 'x'"):
        rewrite(sketch("x Placeholder\nx Relu"))


def test_names_that_nest_too_deep_are_refused():
    with pytest.raises(VarhideError, match="scopes deep"):
        rewrite(sketch("a/" * 100_000 + "x Placeholder"))
