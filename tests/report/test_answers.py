"""Op graphs whose sharing is known from the code that builds them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow.compat.v1 as v1
from keras import layers

import tb_varhide
from tests.support.answers import calls, findings, report, totals, verdict
from tests.support.graph_mode import affine, layer, rows, step
from tests.support.graphs import traced

pytestmark = pytest.mark.skipif(not hasattr(keras, "ops"), reason="these models are written for Keras 3")


@pytest.fixture(autouse=True)
def fresh_names():
    keras.backend.clear_session(free_memory=False)


def net(name, *widths):
    return keras.Sequential([keras.Input([4]), *map(layers.Dense, widths or [4])], name=name)


def train(optimizer, weights, loss):
    with tf.GradientTape() as tape:
        value = loss()
    optimizer.apply(tape.gradient(value, weights), weights)
    return value


# What is a use, and what is a weight


def test_gan_whose_noise_comes_from_a_seed_variable():
    maker, judge, seed = net("generator"), net("discriminator", 1), keras.random.SeedGenerator(1)
    first, second = keras.optimizers.SGD(), keras.optimizers.SGD()

    def fake():
        return maker(keras.random.normal((2, 4), seed=seed))

    def both_steps(real):
        batch = tf.concat([fake(), real], 0)
        judged = train(first, judge.weights, lambda: tf.reduce_mean(judge(batch) ** 2))
        return judged, train(second, maker.weights, lambda: -tf.reduce_mean(judge(fake())))

    for facts in report(both_steps, tf.TensorSpec([2, 4])), report(traced(both_steps, [2, 4])):
        assert (calls(facts, "generator"), calls(facts, "discriminator")) == (2, 2)
        assert sum(v["shared"] for v in facts["variables"] if v["kind"] == "weight") == 4


def test_one_penalty_over_many_weights_shares_nothing():
    model = net("model", *[2] * 12)

    def flat():
        return tf.concat([tf.reshape(w, [-1]) for w in model.weights], 0)

    facts = report(traced(lambda x: tf.reduce_mean(model(x)) + 1e-4 * tf.norm(flat()), [3, 4]))
    assert (facts["totals"]["shared_variables"], facts["borrowings"]) == (0, [])


@pytest.mark.parametrize("rate", [1.0, 0.01])
def test_a_target_network_is_weights_and_shares_nothing(meta, rate):
    def network(name):
        with v1.variable_scope(name):
            return affine(layer(rows(), 5, "hidden"), 1), v1.trainable_variables(f"agent/{name}")

    with v1.variable_scope("agent"):
        (now, live), (later, target) = network("live"), network("target")
        cost = v1.reduce_mean(v1.square(now - v1.stop_gradient(later)))
        v1.group(
            *[
                t.assign(w if rate == 1 else rate * w + (1 - rate) * t)
                for t, w in zip(target, live, strict=True)
            ]
        )
        v1.train.AdamOptimizer().minimize(cost, var_list=live)
    facts = report(meta())
    assert (totals(facts), facts["borrowings"], findings(facts)) == ((0, 52), [], [])


def test_a_list_of_file_names_is_no_weight(meta):
    v1.WholeFileReader().read(
        v1.train.string_input_producer(v1.identity(v1.train.match_filenames_once("*.none")))
    )
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(layer(rows(), 2, "dense")))
    assert totals(report(meta())) == (0, 8)


def test_a_step_counter_in_two_schedules_is_no_shared_weight(meta):
    counter = v1.Variable(0, name="steps", trainable=False)
    v1.assign(counter, counter + 1)
    y = layer(rows(), 2, "dense")
    limit, bonus = (v1.train.polynomial_decay(start, counter, 1000) for start in (0.3, 0.02))
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(v1.minimum(y, limit)) - bonus * v1.reduce_mean(y * y))
    assert totals(report(meta())) == (0, 8)


def test_an_optimizer_whose_slots_are_marked_trainable(meta):
    y, weights = layer(rows(), 2, "dense"), v1.trainable_variables()
    with v1.name_scope("fit"):
        rate = v1.Variable(0.01, name="rate")
        for weight, slope in zip(weights, v1.gradients(v1.reduce_mean(y), weights), strict=True):
            slot = v1.Variable(v1.zeros(weight.shape))
            mean_square = 0.9 * slot + 0.1 * slope * slope
            v1.assign(slot, mean_square)
            v1.assign(weight, weight - rate * slope / (v1.sqrt(mean_square) + 1e-7))
    assert totals(report(meta())) == (0, 8)


def test_a_loss_scale_is_no_parameter():
    model = keras.Sequential([keras.Input([4]), layers.Dense(2, dtype="mixed_float16")])
    model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.Adam()), "mse")
    batch = np.ones((4, 4), "float32"), np.ones((4, 2), "float32")
    model.fit(*batch, verbose=0)
    assert totals(report(model.train_step, (batch,))) == (0, 10)


def test_vectorized_map_leaves_a_dead_copy_of_its_body():
    steps = keras.Input([None, 4])
    model = keras.Model(steps, layers.TimeDistributed(layers.Dense(3))(steps))
    assert report(traced(model, [None, None, 4]))["totals"]["shared_variables"] == 0


def test_unpooling_is_forward():
    encoder, decoder = layers.Conv2D(2, 1, name="encoder"), layers.Conv2D(2, 1, name="decoder")
    window = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}

    def model(x):
        h = encoder(x)
        pooled = tf.raw_ops.MaxPool(input=h, **window)
        return decoder(
            decoder(tf.raw_ops.MaxPoolGrad(orig_input=h, orig_output=pooled, grad=pooled, **window))
        )

    assert calls(report(traced(model, [1, 4, 4, 2])), "decoder") == 2


def test_a_replicated_handle_is_a_variable():
    copies = [tf.Variable(tf.eye(4)) for _ in range(2)]

    def model(x):
        handle = tf.raw_ops.TPUReplicatedInput(inputs=[w.handle for w in copies], is_mirrored_variable=True)
        for _ in range(2):
            with tf.name_scope("dense"):
                x = tf.matmul(x, tf.raw_ops.ReadVariableOp(resource=handle, dtype=tf.float32))
        return x

    assert report(traced(model, [2, 4]))["totals"]["shared_variables"] >= 1


def test_what_lies_inside_a_compiled_module_cannot_be_told():
    jax2tf = pytest.importorskip("jax.experimental.jax2tf")

    kernel, twice = tf.Variable(tf.eye(4)), jax2tf.convert(lambda w, a, b: a @ w - b @ w)
    facts = report(traced(lambda a, b: twice(kernel, a, b), [2, 4], [2, 4]))
    assert "XlaCallModule" in facts["blind_spots"][0]["reason"]


# Names decide nothing


@pytest.mark.parametrize("name", ["tower", "branch", "cond", "moments", "Identity"])
def test_a_layers_name_changes_nothing(name):
    twice, a, b = layers.Dense(2, name=name), keras.Input([4]), keras.Input([4])
    model = keras.Model([a, b], twice(a) - twice(b), name="model")
    facts = report(traced(lambda a, b: model([a, b]), [1, 4], [1, 4]))
    assert (calls(facts, name), calls(facts, "model")) == (2, 1)


@pytest.mark.parametrize("names", [("left", "right"), ("branch_1", "branch_2")])
def test_a_scopes_name_changes_nothing(names):
    w = tf.Variable([1.0, 2.0])

    def model(a, b):
        with tf.name_scope(names[0]):
            a = a * w
        with tf.name_scope(names[1]):
            return a, b + w

    assert report(traced(model, [2], [2]))["totals"]["shared_variables"] == 1


# Calls


def test_ops_one_suffix_ahead_of_their_variables(meta):
    x = rows()
    for width, (home, place) in enumerate(
        [("fc", "fc"), ("fc_1", "fc_2"), ("fc_2", "fc_3"), ("fc_3", "fc_4")], 4
    ):
        kernel = v1.get_variable(f"{home}/kernel", [int(x.shape[1]), width])
        with v1.name_scope(f"{place}/"):
            x = v1.matmul(x, kernel)
    assert [module["calls"] for module in report(meta())["modules"]] == [1] * 4


def test_three_layers_in_one_variable_scope_are_one_call(meta):
    with v1.name_scope("fit"), v1.variable_scope("net"):
        step(step(step(rows(), 4, "one"), 5, "two"), 6, "three")
    assert {module["calls"] for module in report(meta())["modules"]} == {1}


def test_an_op_named_after_its_scope_is_no_call(meta):
    with v1.name_scope("replica"), v1.variable_scope("head"):
        y = v1.matmul(rows(), v1.get_variable("w", [3, 2]))
        v1.add(y, v1.get_variable("b", [2]), name="head")
        v1.identity(y, name="head/echo")
    assert {module["calls"] for module in report(meta())["modules"]} == {1}


def test_a_siamese_net_of_name_scopes_is_two_calls(meta):
    sides = rows(), rows()
    with v1.variable_scope("pair", reuse=v1.AUTO_REUSE):
        left, right = (step(step(side, 4, "one"), 2, "two") for side in sides)
    v1.reduce_sum(left - right)
    facts = report(meta())
    assert (max(module["calls"] for module in facts["modules"]), facts["borrowings"]) == (2, [])


def test_one_block_inside_three_others():
    block = net("block", 8, 4)
    stages = [keras.Sequential([layers.Dense(4), block], name=name) for name in ("low", "mid", "top")]
    assert calls(report(keras.Sequential([keras.Input([4]), *stages])), "block") == 3


def test_a_scope_entered_again_for_another_child_is_one_box():
    with tf.Graph().as_default() as graph:
        x = rows()
        for child in ("a", "b"):
            with v1.variable_scope("parent"):
                x = layer(x, 3, child)
    assert {n.name.split("/")[0] for n in tb_varhide.rewrite(graph).node if n.op == "MatMul"} == {"parent"}


# Claims


def test_two_networks_that_hold_one_trunk_are_not_separate():
    trunk, a, b = layers.Dense(8, name="trunk"), keras.Input([4]), keras.Input([4])
    online, target = (
        keras.Sequential([keras.Input([4]), trunk, layers.Dense(2)], name=n) for n in ("online", "target")
    )
    assert verdict("separate", keras.Model([a, b], [online(a), target(b)]), "online", "target") == "fails"


def test_a_tied_head_with_a_bias_of_its_own_is_not_separate():
    embed, tokens = layers.Embedding(20, 4, name="embed"), keras.Input([3], dtype="int32")

    class Head(layers.Layer):
        def build(self, _):
            self.bias = self.add_weight(shape=[20], name="bias")

        def call(self, x):
            return x @ keras.ops.transpose(embed.embeddings) + self.bias

    assert (
        verdict("separate", keras.Model(tokens, Head(name="head")(embed(tokens))), "embed", "head") == "fails"
    )


# Findings


def test_two_towers_that_forgot_to_share_are_found():
    a, b = keras.Input([4]), keras.Input([4])
    model = keras.Model([a, b], net("tower", 8, 2)(a) - net("tower_1", 8, 2)(b))
    assert findings(report(model)) == ["look_alikes"]


def test_unscoped_target_layers_are_no_look_alikes(meta):
    def network(first):
        x, known = rows(), len(v1.trainable_variables())
        for number, width in enumerate([5, 4, 1], first):
            x = layer(x, width, f"fc_{number}")
        return x, v1.trainable_variables()[known:]

    (value, live), (_, target) = network(1), network(4)
    v1.group(*[t.assign(0.01 * w + 0.99 * t) for t, w in zip(target, live, strict=True)])
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(value * value), var_list=live)
    assert findings(report(meta())) == []


def test_the_projections_of_additive_attention_are_no_look_alikes():
    query, memory = keras.Input([1, 4]), keras.Input([7, 4])
    scores = keras.ops.tanh(layers.Dense(4, use_bias=False)(query) + layers.Dense(4, use_bias=False)(memory))
    assert findings(report(keras.Model([query, memory], scores * memory))) == []


def test_stacked_cells_are_no_look_alikes():
    steps = keras.Input([5, 4])
    assert (
        findings(report(keras.Model(steps, layers.RNN([layers.LSTMCell(4) for _ in range(3)])(steps)))) == []
    )
