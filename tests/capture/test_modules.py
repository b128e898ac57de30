import functools

import numpy as np
import pytest
import sonnet as snt
import tensorflow as tf

from tb_varhide.capture import model_graph
from tb_varhide.errors import VarhideError

X = np.ones((2, 3), "float32")


class Linear(tf.Module):
    def __init__(self, name=None):
        super().__init__(name=name)
        self.w = tf.Variable(tf.eye(3))

    def __call__(self, x):
        if tf.reduce_sum(x) < 0:  # needs AutoGraph
            x = -x
        return self.project(x)

    def project(self, x):
        return tf.matmul(x, self.w)


class Net(tf.Module):
    def __init__(self):
        super().__init__()
        self.encoder = Linear()
        self.heads = [Linear(), Linear(), Linear(name="last")]

    def __call__(self, x):
        x = self.encoder.project(self.encoder(x))
        for head in self.heads:
            x = head(x)
        return x

    @tf.function(input_signature=[tf.TensorSpec((None, 3))])
    def encode(self, x):
        return self.encoder(x)


def names(graph):
    return {facts.name for facts in graph.variables.values()}


def matmuls(graph):
    """Each product's scope, and the variable that it reads."""
    nodes = {node.name: node for node in graph.graph_def.node}
    return {
        node.name.rpartition("/")[0]: graph.variables[nodes[node.input[1]].input[0]].name
        for node in nodes.values()
        if node.op == "MatMul"
    }


def test_plain_modules_get_a_scope_per_call_and_names_from_the_object_path():
    assert matmuls(model_graph(Net(), X)) == {
        "net/encoder": "net/encoder/w",
        "net/encoder_1": "net/encoder/w",
        "net/linear": "net/linear/w",
        "net/linear_1": "net/linear_1/w",
        "net/last": "net/last/w",
    }


def test_classes_and_instances_are_put_back():
    net = Net()
    before = dict(vars(Linear)), dict(vars(Net)), net.name_scope
    model_graph(net, X)
    with pytest.raises(VarhideError, match="cannot trace Net"):
        model_graph(net, np.ones((2, 7), "float32"))
    assert (dict(vars(Linear)), dict(vars(Net)), net.name_scope) == before


def test_sonnet_modules_of_one_name_stay_apart_and_are_built_on_the_way():
    shared, other = snt.Linear(3, with_bias=False), snt.Linear(3, with_bias=False)
    assert matmuls(model_graph(snt.Sequential([shared, other, shared]), X)) == {
        "sequential/linear": "sequential/linear/w",
        "sequential/linear_1": "sequential/linear_1/w",
        "sequential/linear_2": "sequential/linear/w",
    }
    assert np.any(shared.w.numpy() != other.w.numpy())


def test_a_function_names_variables_after_what_it_closes_over():
    generator, critic, scale = Linear(), Linear(), tf.Variable(2.0)

    def score(x):
        return critic(x) * scale

    @tf.function
    def step(noise, real, margin):
        return score(generator(noise)) - score(real) + margin

    graph = model_graph(step, (X, tf.TensorSpec((None, 3)), 0.5))
    assert matmuls(graph) == {"generator": "generator/w", "critic": "critic/w", "critic_1": "critic/w"}
    assert "scale" in names(graph)
    assert step.experimental_get_tracing_count() == 0


def test_an_input_signature_stands_in_for_example_inputs():
    net = Net()
    assert matmuls(model_graph(net.encode)) == {"encoder": "net/encoder/w"}
    assert len(model_graph(net.encode.get_concrete_function()).variables) == 1


def test_keyword_arguments_through_partial():
    norm = snt.BatchNorm(create_scale=True, create_offset=True)
    graph = model_graph(functools.partial(norm, is_training=True), X)
    assert len(names(graph)) == len(norm.variables)
    assert {facts.name for facts in graph.variables.values() if facts.trainable} == {
        "batch_norm/scale",
        "batch_norm/offset",
    }


def test_flags_are_the_variables_own_and_a_table_is_no_variable():
    total = tf.Variable(
        tf.zeros(2, tf.int64),
        trainable=False,
        synchronization=tf.VariableSynchronization.ON_READ,
        aggregation=tf.VariableAggregation.SUM,
    )
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], tf.ones(1, tf.int64)), 0)
    graph = model_graph(lambda words: total.assign_add(table.lookup(words)), np.array(["a", "b"]))
    (facts,) = graph.variables.values()
    assert (facts.name, facts.shape, facts.dtype, facts.trainable) == ("total", (2,), "int64", False)
    assert (facts.synchronization, facts.aggregation) == ("ON_READ", "SUM")
    assert not total.numpy().any()


def test_what_cannot_be_called_is_refused():
    with pytest.raises(VarhideError, match="cannot be called"):
        model_graph(tf.Module())
