import random
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from demo_models.random_keras import random_model
from tb_varhide.capture import model_graph
from tb_varhide.errors import VarhideError
from tb_varhide.model.facts import attached_facts

X = np.ones((2, 3), "float32")


def path(weight):
    return getattr(weight, "path", None) or weight.name.removesuffix(":0")


def scopes_of(graph, op):
    return [node.name.rpartition("/")[0] for node in graph.graph_def.node if node.op == op]


def inputs_of(graph):
    nodes = [node for node in graph.graph_def.node if node.op == "Placeholder"]
    return {
        node.name: tf.as_dtype(node.attr["dtype"].type) for node in nodes if node.name not in graph.variables
    }


def twin_towers(keras):
    """Keras gives both towers' variables the same paths."""

    class Twins(keras.Model):
        def __init__(self):
            super().__init__(name="twins")
            self.towers = [
                keras.Sequential([keras.layers.Dense(3, name="fc")], name="tower") for _ in range(2)
            ]

        def call(self, x):
            return self.towers[1](self.towers[0](self.towers[0](x)))

    return Twins()


@pytest.mark.parametrize("seed", range(6))
def test_each_weight_is_named_and_read_in_one_scope_per_call(keras, seed):
    sample = random_model(keras, seed)
    graph = model_graph(sample.model)

    assert graph.variables == attached_facts(graph.graph_def)
    assert {(facts.name, facts.shape, facts.trainable) for facts in graph.variables.values()} == {
        (path(weight), tuple(weight.shape), weight.trainable) for weight in sample.model.weights
    }
    reads = {
        (graph.variables[node.input[0]].name, node.name.rsplit("/", 2)[0])
        for node in graph.graph_def.node
        if node.op == "ReadVariableOp"
    }
    assert Counter(name for name, _ in reads) == {
        path(weight): count for layer, count in sample.call_counts.items() for weight in layer.weights
    }


def test_inputs_keep_their_names_types_and_shapes(keras):
    ids, extra = keras.Input((5,), dtype="int32", name="ids"), keras.Input((5, 2), name="extra")
    out = keras.layers.Embedding(9, 2)(ids) + extra
    arrays = {"ids": np.zeros((1, 5), "int32"), "extra": np.zeros((1, 5, 2), "float32")}
    listed, keyed = keras.Model([ids, extra], out), keras.Model({"ids": ids, "extra": extra}, out)
    for graph in model_graph(listed), model_graph(keyed), model_graph(listed, list(arrays.values())):
        assert inputs_of(graph) == {"ids": tf.int32, "extra": tf.float32}
    *_, result = (node for node in model_graph(keyed, arrays).graph_def.node if node.op == "AddV2")
    assert [dim.size for dim in result.attr["_output_shapes"].list.shape[0].dim] == [1, 5, 2]


def test_variables_with_one_path_get_different_names(keras):
    model = twin_towers(keras)
    graph = model_graph(model, X)
    assert len({path(weight) for weight in model.weights}) < len(model.weights)
    assert {facts.name for facts in graph.variables.values()} == {
        f"twins/{tower}/fc/{weight}" for tower in ("tower", "tower_1") for weight in ("kernel", "bias")
    }
    assert len(set(scopes_of(graph, "MatMul"))) == 3


def test_a_subclassed_model_needs_example_inputs_until_it_has_been_called(keras):
    model = twin_towers(keras)
    with pytest.raises(VarhideError, match="example_inputs"):
        model_graph(model)
    model(X)
    assert len(model_graph(model).variables) == len(model.weights)


def test_a_tuple_is_spread_over_a_call_with_several_parameters(keras):
    class Pair(keras.layers.Layer):
        def call(self, left, right):
            return left - right

    assert list(inputs_of(model_graph(Pair(), (X, X)))) == ["left", "right"]


def test_frozen_and_mixed_precision_layers(keras):
    frozen = keras.layers.Dense(2, use_bias=False, dtype="mixed_float16")
    model = keras.Sequential([keras.Input((3,)), frozen])
    frozen.trainable = False
    (facts,) = model_graph(model).variables.values()
    assert (facts.trainable, facts.dtype) == (False, "float32")


def test_a_failure_is_one_line_and_leaves_the_model_as_it_was(keras):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(2)])
    with pytest.raises(VarhideError, match=r"^cannot trace Sequential: ValueError: [^\n]*$"):
        model_graph(model, X)
    assert "_name_scope" not in vars(model)


def test_the_losses_of_the_last_call_survive(keras):
    model = keras.Sequential([keras.Input((3,)), keras.layers.ActivityRegularization(l1=1.0)])
    model(tf.constant(X))
    before = [float(loss) for loss in model.losses]
    model_graph(model)
    assert [float(loss) for loss in model.losses] == before != []


def test_tracing_a_train_step_changes_no_weight_or_random_state(keras):
    class Noisy(keras.layers.Layer):
        def call(self, x):
            return x + random.random() + np.random.rand()

    def outcome(traced):
        keras.utils.set_random_seed(1)
        layers = keras.layers
        stack = [keras.Input((3,)), layers.Dense(9), layers.BatchNormalization(), layers.Dropout(0.5, seed=2)]
        model = keras.Sequential([*stack, Noisy()])
        if traced:
            model_graph(lambda x: model(x, training=True), X)
        result = tf.function(lambda x: model(x, training=True))(tf.random.normal((4, 3)))
        return [result.numpy(), *model.get_weights(), random.random(), np.random.rand()]

    np.testing.assert_equal(outcome(traced=True), outcome(traced=False))
