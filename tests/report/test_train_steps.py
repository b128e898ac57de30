"""Whole training steps, with the extras that write variables or call the model for other reasons."""

from collections import Counter

import keras
import pytest
import sonnet as snt
import tensorflow as tf

from tb_varhide import inspect
from tests.support.graphs import traced

tf_keras = pytest.importorskip("tf_keras", reason="these steps need Keras 3, with tf-keras beside it")


def census(graph):
    """How many variables there are of each kind and number of uses; the optimizer's are left out."""
    variables = inspect(graph).to_json()["variables"]
    return Counter((v["kind"], v["computations"]) for v in variables if v["kind"] != "optimizer")


def siamese_step(k, layers, optimizer, shape):
    encoder, inputs = k.Sequential(layers), [k.Input(shape), k.Input(shape)]
    model = k.Model(inputs, k.layers.Dense(1, "sigmoid")(encoder(inputs[0]) - encoder(inputs[1])))
    model.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
    x = tf.ones([2, *shape])
    model.train_on_batch([x, x], tf.ones([2, 1]))
    return traced(lambda a, b, y: model.train_step(((a, b), y)), x.shape, x.shape, [2, 1])


def test_weight_decay_constraints_and_averages():
    layers = [keras.layers.Dense(3, kernel_constraint="max_norm"), keras.layers.BatchNormalization()]
    found = census(siamese_step(keras, layers, keras.optimizers.AdamW(use_ema=True), [2]))
    # The loss and the accuracy each keep a total and a count.
    assert found == {("weight", 2): 4, ("state", 2): 2, ("weight", 1): 2, ("metric", 1): 4}


def test_loss_scaling_over_a_recurrent_layer():
    layers = [tf_keras.layers.Embedding(5, 2), tf_keras.layers.GRU(2)]
    optimizer = tf_keras.mixed_precision.LossScaleOptimizer(tf_keras.optimizers.RMSprop())
    found = census(siamese_step(tf_keras, layers, optimizer, [3]))
    assert sum(count for (_, uses), count in found.items() if uses > 1) == 4


def descend(layer, forward, optimizer):
    layer.build((1, 2))
    optimizer.build(layer.weights)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(forward(x))
        optimizer.apply(tape.gradient(loss, layer.weights), layer.weights)
        return loss

    return traced(step, [1, 2])


def test_gradient_checkpointing_is_no_second_call():
    dense = keras.layers.Dense(2)
    assert census(descend(dense, tf.recompute_grad(dense), keras.optimizers.SGD())) == {("weight", 1): 2}


def test_a_gradient_penalty_adds_the_one_call_that_it_makes():
    dense = keras.layers.Dense(2, "tanh")

    def with_penalty(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            score = dense(x)
        return dense(2 * x) + tf.norm(tape.gradient(score, x))

    assert census(descend(dense, with_penalty, keras.optimizers.Adam())) == {("weight", 2): 2}


@pytest.mark.parametrize("calls", [1, 2])
def test_sonnets_batch_norm_keeps_state_in_modules_of_its_own(calls):
    norm = snt.BatchNorm(create_scale=True, create_offset=True)
    norm(tf.ones([2, 2]), is_training=True)
    graph = traced(lambda x: [norm(x, is_training=True) for _ in range(calls)], [2, 2])
    state = len(norm.variables) - len(norm.trainable_variables)
    assert census(graph) == {("weight", calls): 2, ("state", calls): state}


def test_a_metric_whose_result_leaves_a_loop_is_still_a_metric():
    dense, mean = keras.layers.Dense(2), keras.metrics.Mean()
    dense.build((1, 2))

    def steps(x):
        return tf.while_loop(lambda i, _: i < 2, lambda i, _: [i + 1, mean(dense(x))], [0, 0.0])

    assert census(traced(steps, [1, 2])) == {("weight", 1): 2, ("metric", 1): 2}
