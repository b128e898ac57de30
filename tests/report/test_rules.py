"""Each rule of the analysis has a graph whose true answer is lost without it."""

import pytest
import tensorflow as tf
import tensorflow.compat.v1 as v1

from tb_varhide.analysis import flow, kinds
from tb_varhide.frameworks.tensorflow.hoisted import Hoisted
from tests.support.answers import calls, report
from tests.support.graph_mode import layer, rows
from tests.support.graphs import traced

# Kinds. Each graph has one variable named `it`.


def it(value=0.0, **options):
    return v1.Variable(value, name="it", **{"trainable": False} | options)


def model():
    return layer(rows(), 3, "dense")


def slope(loss):
    (weight,) = v1.trainable_variables("dense/w")
    return weight, v1.gradients(loss, weight)[0]


def statistic(mean):
    hidden = model()
    mean.assign(0.9 * mean + 0.1 * v1.reduce_mean(hidden))
    layer(hidden - mean, 1, "head")
    return mean


def total(variable):
    variable.assign_add(v1.reduce_mean(model()))
    return variable


def copy_of_optimizer():
    step, temperature = v1.Variable(1, trainable=False), it()
    step.assign_add(1)
    temperature.assign(1 / v1.cast(step, "float32"))
    model() / temperature


def trained():
    weight = it([[1.0]] * 3)
    weight.assign_sub(
        v1.gradients(v1.reduce_mean(v1.matmul(rows(), weight)) + v1.nn.l2_loss(weight), weight)[0]
    )


def master_copy():
    weight, gradient = slope(v1.reduce_mean(model()))
    master = it(v1.zeros(weight.shape))
    v1.train.GradientDescentOptimizer(0.1).apply_gradients([(gradient, master)])
    weight.assign(v1.identity(master))


def optimized():
    model()
    log_alpha = it()
    v1.train.GradientDescentOptimizer(0.1).minimize(v1.square(log_alpha - 1), var_list=[log_alpha])


def accumulator():
    weight, gradient = slope(v1.reduce_mean(model()))
    squares = it(v1.zeros(weight.shape))
    now = 0.9 * squares + gradient * gradient
    squares.assign(now)
    weight.assign_sub(gradient / now)


def trained_without_data():
    point = it([1.0, 2.0])
    point.assign_sub(v1.gradients(v1.reduce_sum(v1.square(point)), point)[0])


def schedule():
    limit = it()
    limit.assign(v1.placeholder("float32"))
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(v1.minimum(model(), limit)))


def orthogonal():
    weight = it(v1.eye(3), trainable=True)
    v1.matmul(rows(), weight)
    weight.assign(1.5 * weight - 0.5 * v1.matmul(v1.matmul(weight, weight, transpose_b=True), weight))


def seed():
    state = it([1, 2])
    state.assign_add([0, 1])
    model() * tf.random.stateless_uniform([3], state)


def layers_counter():
    with v1.variable_scope("dense"):
        v1.matmul(rows(), v1.get_variable("w", [3, 2]))
        it(0).assign_add(1)


def rate():
    weight, gradient = slope(v1.reduce_mean(model()))
    weight.assign_sub(it(0.1) * gradient)


KINDS = {
    "copy of state": ("state", lambda: it().assign(statistic(v1.Variable(0.0, trainable=False)))),
    "copy of metric": ("metric", lambda: it().assign(total(v1.Variable(0.0, trainable=False)))),
    "copy of optimizer": ("optimizer", copy_of_optimizer),
    "trained": ("weight", trained),
    "slot": ("optimizer", master_copy),
    "optimized": ("weight", optimized),
    "accumulator": ("optimizer", accumulator),
    "trained without data": ("weight", trained_without_data),
    "schedule": ("optimizer", schedule),
    "trainable": ("weight", orthogonal),
    "seed": ("state", seed),
    "statistic": ("state", lambda: statistic(it())),
    "total": ("metric", lambda: total(it())),
    "layer's counter": ("state", layers_counter),
    "step counter": ("optimizer", lambda: (model(), it(0).assign_add(1))),
    "tally": ("metric", lambda: (model(), it().assign_add(1.0))),
    "applied": ("weight", lambda: rows() * it()),
    "rate or average": ("optimizer", rate),
    "idle": ("weight", it),
}


@pytest.mark.parametrize("rule", kinds.RULES, ids=lambda rule: rule.name)
def test_each_rule_of_kinds_is_needed(rule, meta, monkeypatch):
    def kind(path):
        (found,) = [v["kind"] for v in report(path)["variables"] if v["name"].split("/")[-1] == "it"]
        return found

    expected, build = KINDS[rule.name]
    build()
    path = meta()
    assert kind(path) == expected
    monkeypatch.setattr(kinds, "RULES", [other for other in kinds.RULES if other is not rule])
    assert kind(path) != expected


# Values and uses


def uses(graph):
    return sorted(v["computations"] for v in report(graph)["variables"] if v["kind"] == "weight")


def test_a_loss_that_the_step_does_not_return(monkeypatch):
    kernel, shift = tf.Variable(tf.eye(2)), tf.Variable([1.0, 2.0])

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.tanh(x @ kernel + shift) + shift)
        kernel.assign_sub(tape.gradient(loss, kernel))
        return tf.size(x)

    graph = traced(step, [1, 2])
    assert uses(graph) == [1, 2]
    monkeypatch.setattr(flow, "_unreturned_losses", lambda program, *_: program.graph.flags())
    assert uses(graph) != [1, 2]


def test_a_last_layer_whose_result_no_gradient_takes(monkeypatch):
    first, last = tf.Variable(tf.eye(2)), tf.Variable(tf.eye(2))

    def step(x):
        with tf.GradientTape() as tape:
            y = tf.tanh(x @ first) @ last
        first.assign_sub(tape.gradient(y, first))
        return x @ last

    graph = traced(step, [1, 2])
    assert uses(graph) == [1, 2]
    monkeypatch.setattr(flow, "_linear_tails", lambda graph, *_: graph.flags())
    assert uses(graph) != [1, 2]


def test_a_layer_that_makes_data_of_weights_alone(monkeypatch):
    class Positions(tf.Module):
        def __init__(self):
            self.table = tf.Variable(tf.ones([5, 2]))

        def __call__(self):
            return self.table[:3]

    class Add(tf.Module):
        def __call__(self, a, b):
            return a + b

    class Model(tf.Module):
        def __init__(self):
            self.positions, self.add = Positions(), Add()

        def __call__(self, x):
            return self.add(x, self.positions())

    assert report(Model(), tf.ones([3, 2]))["borrowings"] == []
    monkeypatch.setattr(flow, "_given_by_layers", lambda *_: [])
    assert report(Model(), tf.ones([3, 2]))["borrowings"] != []


def test_a_result_that_only_one_branch_takes(meta, monkeypatch):
    """As old Keras writes batch norm."""
    x, training = rows(), v1.placeholder("bool", [])
    with v1.variable_scope("norm"):
        scale = v1.get_variable("scale", [3])
        trained = (x - v1.reduce_mean(x, 0)) * scale
        v1.cond(training, lambda: trained, lambda: x * scale)
    path = meta()
    assert uses(path) == [1]
    monkeypatch.setattr(Hoisted, "branches", lambda *_: ())
    assert uses(path) == [2]


@pytest.mark.parametrize("length", [2, 30])
def test_the_length_of_a_transformation_changes_no_count(meta, length):
    with v1.variable_scope("gate"):
        weight = v1.get_variable("w", [3])
        for _ in range(length):
            weight = v1.tanh(weight)
        rows() * v1.exp(weight) * v1.sin(weight)
    assert uses(meta()) == [1]


def test_a_raw_weight_on_both_sides_of_an_inner_module_is_one_call(meta):
    with v1.variable_scope("block"):
        weight = v1.get_variable("w", [3, 3])
        v1.matmul(layer(v1.matmul(rows(), weight), 3, "inner"), weight)
    facts = report(meta())
    assert (calls(facts, "block"), calls(facts, "inner"), facts["totals"]["shared_variables"]) == (1, 1, 1)
    assert [(b["variable"], b["borrower"]) for b in facts["borrowings"]] == [("block/w", "block")]
