"""What is particular to JAX. The tests that hold on every back end are in tests/capture/any_backend."""

import sys

import jax
import keras
import numpy as np
from keras import layers

from tb_varhide.capture import model_graph
from tests.support.recordings import Stated

X = np.ones((2, 4), "float32")


def test_it_needs_no_tensorflow():
    facts = Stated(
        model_graph(keras.Sequential([keras.Input([4]), layers.Dense(3, "relu", name="fc")], name="m"))
    )
    assert sys.modules.get("tensorflow") is None
    assert {"dot_general", "relu"} < {node.op for node in facts.nodes.values()}
    (shape,) = facts.nodes["m/fc/relu"].attr["_output_shapes"].list.shape
    assert [dim.size for dim in shape.dim] == [-1, 3]


def test_calls_within_loops_choices_and_jitted_functions():
    parts = {name: layers.Dense(4, name=name) for name in ("scanned", "looped", "chosen", "jitted", "redone")}
    for part in parts.values():
        part(X)

    def run(x):
        x, _ = jax.lax.scan(lambda carry, _: (parts["scanned"](carry), None), x, length=3)
        x = jax.lax.while_loop(lambda x: x.sum() < 9, lambda x: parts["looped"](x), x)
        x = jax.lax.cond(x.sum() > 0, lambda x: parts["chosen"](x), lambda x: x, x)
        return jax.checkpoint(lambda x: parts["redone"](x))(jax.jit(lambda x: parts["jitted"](x))(x))

    facts = Stated(model_graph(run, X))
    for name, part in parts.items():
        (scope,) = facts.calls[name]
        assert facts.reads(scope) == {weight.path for weight in part.weights}
        assert facts.in_the_flow(scope)


def test_each_call_of_a_jitted_function_counts_and_its_cache_is_left_alone():
    dense = layers.Dense(4, name="fc")
    dense(X)
    jitted = jax.jit(lambda x: dense(x))
    for _ in range(2):
        assert Stated(model_graph(lambda x: jitted(jitted(x)), X)).calls["fc"] == ["fc", "fc_1"]
        np.testing.assert_allclose(jitted(X), dense(X), rtol=1e-5)


def test_a_cell_is_called_once_in_a_loop_that_is_differentiated():
    lstm = layers.LSTM(2, name="lstm")
    sequence = np.ones((2, 3, 4), "float32")
    lstm(sequence)

    def gradient(x):
        state = [variable.value for variable in lstm.non_trainable_variables]
        return jax.grad(lambda values: lstm.stateless_call(values, state, x)[0].sum())(
            [v.value for v in lstm.weights]
        )

    assert len(Stated(model_graph(gradient, sequence)).calls["lstm/lstm_cell"]) == 1


def test_the_second_call_of_a_layer_takes_its_state_from_the_variables():
    noisy = keras.Sequential(
        [keras.Input([4]), layers.BatchNormalization(), layers.Dropout(0.5)], name="noisy"
    )
    facts = Stated(model_graph(lambda a, b: (noisy(a, training=True), noisy(b, training=True)), (X, X)))
    assert facts.reads("noisy_1") == facts.reads("noisy") == {variable.path for variable in noisy.variables}
    second = [node for name, node in facts.nodes.items() if name.startswith("noisy_1/")]
    assert not [source for node in second for source in node.input if source.startswith("noisy/")]


def test_code_that_needs_every_size_gets_stand_ins_and_a_note():
    class Unstacked(layers.Layer):
        def call(self, x):
            return sum(x[:, step] for step in range(x.shape[1]))

        def compute_output_shape(self, shape):
            return shape[0], shape[2]

    (note,) = Stated(model_graph(keras.Sequential([keras.Input([None, 4]), Unstacked()]))).recording.notes
    assert "32" in note


def test_a_model_that_tracing_builds_has_real_weights():
    model = keras.Sequential([layers.Dense(3), layers.Dropout(0.5), layers.BatchNormalization()])
    assert len(model_graph(model, X).variables) == len(model.weights) == 6
    assert np.isfinite(model(X, training=True)).all()
