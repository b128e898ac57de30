"""Roles come from the graph's structure: users rename their optimizers and gradient scopes."""

import pytest
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import inspect
from tests.support.graphs import LOGS, built, logged, source_of, traced


def variables(graph):
    return {variable["name"]: variable for variable in inspect(graph).to_json()["variables"]}


def roles(variable):
    return {use["role"] for use in variable["uses"]}


def without_names(original):
    """Every scope and op renamed, each to the same word wherever it stands."""
    graph, words = GraphDef(), {}
    graph.CopyFrom(original)

    def renamed(name):
        return "/".join(words.setdefault(part, f"n{len(words)}x") for part in name.split("/"))

    for node in graph.node:
        node.name = renamed(node.name)
        node.input[:] = [text.replace(source_of(text), renamed(source_of(text))) for text in node.input]
    return graph


def trained(v1, *, use_resource, optimizer_name="Adam", scope="model"):
    with v1.variable_scope(scope, use_resource=use_resource):
        w = v1.get_variable("w", [2, 2])
        y = v1.matmul(v1.placeholder("float32", [None, 2]), w)
    v1.summary.histogram("w", w)
    loss = v1.reduce_mean(y * y) + 0.1 * v1.nn.l2_loss(w)
    gradient = v1.gradients(loss, w, name=f"{optimizer_name}_backward")[0]
    step = v1.train.get_or_create_global_step()
    update = v1.train.AdamOptimizer(name=optimizer_name).apply_gradients([(gradient, w)], step)
    with v1.control_dependencies([update]):
        v1.train.ExponentialMovingAverage(0.9).apply([w])
    v1.train.Saver(name="keeper")


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("names", [{}, {"optimizer_name": "layer", "scope": "gradients"}])
def test_every_role(use_resource, names):
    found = variables(built(lambda v1: trained(v1, use_resource=use_resource, **names)))
    weight = found.pop(names.get("scope", "model") + "/w")
    assert roles(weight) == {
        "forward",
        "gradient",
        "update",
        "regularizer",
        "initializer",
        "saver",
        "summary",
    }
    assert (weight["kind"], weight["shared"]) == ("weight", False)
    # Two slots, two powers of beta, the step and the average.
    assert [variable["kind"] for variable in found.values()] == ["optimizer"] * 6


@pytest.mark.parametrize(
    "run",
    [
        "tf1.15/gan_ref_variables",
        "tf1.15/gan_resource_variables",
        "tf1.15/towers",
        "keras2/generator_twice_fit",
        "keras2/siamese_batchnorm_step",
        "keras3/siamese_batchnorm_step",
    ],
)
def test_the_verdicts_do_not_rest_on_names(run):
    def verdicts(graph):
        return [(v["kind"] == "weight", v["shared"]) for v in variables(graph).values()]

    assert verdicts(without_names(logged(run).graph_def)) == verdicts(logged(run).graph_def)


def test_a_hand_written_update_of_a_linear_model_is_no_second_use():
    import tensorflow as tf

    w = tf.Variable(tf.ones([2, 2]))

    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_sum(x @ w)
        to_w, to_x = tape.gradient(loss, [w, x])
        w.assign_sub(0.1 * (to_w + 0.01 * w))
        return loss, to_x

    (weight,) = variables(without_names(traced(step, [3, 2]))).values()
    assert roles(weight) == {"forward", "gradient", "update"}
    assert not weight["shared"]


def test_a_call_on_an_adversarial_example_is_a_forward_call():
    import keras
    import tensorflow as tf

    model = keras.Sequential([keras.Input([2]), keras.layers.Dense(2, "relu"), keras.layers.Dense(1)])

    def attack(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            loss = tf.reduce_mean(model(x))
        return model(x + 0.1 * tf.sign(tape.gradient(loss, x)))

    assert [v["computations"] for v in variables(traced(attack, [3, 2])).values()] == [2] * 4


def test_metrics_and_slots_are_no_parameters():
    report = inspect(LOGS / "keras2/generator_twice_fit").to_json()
    kinds = [variable["kind"] for variable in report["variables"]]
    # Adam has two slots a weight, a step count and a learning rate; fit() counts steps too.
    assert (kinds.count("weight"), kinds.count("optimizer")) == (48, 2 * 48 + 3)
    assert set(kinds) == {"weight", "optimizer", "metric"}
    assert report["totals"]["variables"] == 48


def test_state_is_shared_but_is_no_weight():
    found = variables(LOGS / "keras3/siamese_batchnorm_step").values()
    # The moving mean and variance, and the dropout layer's seed.
    assert [variable["shared"] for variable in found if variable["kind"] == "state"] == [True] * 3


def test_a_target_network_is_weights_of_its_own():
    def build(v1):
        x = v1.placeholder("float32", [None, 2])
        made = []
        for name in ("online", "target"):
            with v1.variable_scope(name):
                made.append(v1.get_variable("w", [2, 2]))
                made.append(v1.matmul(x, made[-1]))
        online, q, target, goal = made
        v1.train.GradientDescentOptimizer(0.1).minimize(v1.reduce_mean(q - v1.stop_gradient(goal)))
        v1.assign(target, online)

    report = inspect(built(build)).to_json()
    assert [(v["kind"], v["shared"]) for v in report["variables"]] == [("weight", False)] * 2
    assert report["findings"] == []


def test_flags_are_stated_or_unknown():
    stated = variables(LOGS / "tf1.15/synchronization.meta")["meter/total"]
    bare = variables(logged("tf1.15/synchronization").graph_def)["meter/total"]
    flags = ("synchronization", "aggregation", "trainable")
    assert [stated[flag] for flag in flags] == ["ON_READ", "SUM", False]
    assert [bare[flag] for flag in flags] == [None] * 3


def test_handles_with_one_shared_name_are_one_variable():
    def build(v1):
        x = v1.placeholder("float32", [2])
        for name in ("same", "same", "other"):
            handle = v1.raw_ops.VarHandleOp(dtype="float32", shape=[2], shared_name=name)
            x *= v1.raw_ops.ReadVariableOp(resource=handle, dtype="float32")

    assert [variable["computations"] for variable in variables(built(build)).values()] == [2, 1]


def test_a_constant_that_the_model_takes_from_a_gradient_scope_makes_it_no_gradient():
    """Grappler merges equal constants, and keeps whichever came first."""

    def build(v1):
        x = v1.transpose(v1.placeholder("float32", [2, 2]), [1, 0], name="flip")
        w = v1.get_variable("w", [2, 2])
        v1.train.AdamOptimizer().minimize(v1.reduce_sum(v1.matmul(v1.matmul(x, w), w)))

    graph = built(build)
    nodes = {node.name: node for node in graph.node}
    nodes["flip/perm"].name = nodes["flip"].input[1] = "gradients/Sum_grad/perm"
    assert variables(graph)["w"]["computations"] == 2
