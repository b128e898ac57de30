"""Does each weight train, and if not, why? The truth is what TensorFlow's own gradients and steps do."""

import pytest
import tensorflow as tf
import tensorflow.compat.v1 as v1

import tb_varhide
from tests.support.answers import report, training
from tests.support.graph_mode import affine, layer, rows
from tests.support.graphs import traced


def by_layer(facts):
    return {name[:-2]: verdict for name, verdict in training(facts).items() if name.endswith("/w")}


def told(facts):
    return [(finding["kind"], finding["scopes"]) for finding in facts["findings"]]


def test_each_cause_has_its_own_verdict_and_finding(meta):
    x = rows()
    with v1.variable_scope("fixed"):
        fixed = v1.matmul(x, v1.get_variable("w", [3, 2], trainable=False))
    v1.get_variable("average/w", [2, 1]).assign(v1.get_variable("head/w", [2, 1]))
    hidden = v1.stop_gradient(layer(x, 2, "cut"), name="stop") + fixed + layer(x, 2, "forgotten")
    layer(hidden, 5, "dropped")
    with v1.variable_scope("head", reuse=True):
        loss = v1.reduce_mean(v1.matmul(hidden, v1.get_variable("w")))
    v1.train.AdamOptimizer().minimize(loss, var_list=v1.trainable_variables("head|cut|dropped"))
    facts = report(meta())
    assert by_layer(facts) == {
        "fixed": "frozen",
        "head": "trains",
        "cut": "no_gradient",
        "dropped": "no_gradient",
        "forgotten": "no_optimizer",
    }
    messages = {finding["scopes"][0]: finding["message"] for finding in facts["findings"]}
    assert messages == {
        "cut": "no gradient reaches cut: StopGradient at stop cuts it off",
        "forgotten": "no optimizer writes forgotten",
        "dropped": "no gradient reaches dropped: the result ends at dropped/Tanh, short of the loss",
    }


def overridden(h):
    with v1.get_default_graph().gradient_override_map({"Round": "Identity"}):
        return v1.round(h)


BETWEEN = {
    "stop": v1.stop_gradient,
    "straight through": lambda h: h + v1.stop_gradient(v1.round(h) - h),
    "round": v1.round,
    "overridden": overridden,
    "custom gradient": tf.custom_gradient(lambda h: (v1.cast(h > 0, "float32"), lambda slope: slope)),
    "argmax": lambda h: v1.one_hot(v1.argmax(h, 1), 2),
    "mask": lambda h: v1.cast(h > 0, "float32"),
    "integer": lambda h: v1.cast(v1.cast(h, "int32"), "float32"),
    "half": lambda h: v1.cast(v1.cast(h, "float16"), "float32"),
    "top values": lambda h: v1.math.top_k(h, 2).values,
    "top indices": lambda h: v1.gather([1.0, 2.0], v1.math.top_k(h, 2).indices),
    "shape": lambda h: v1.ones_like(h),
    "loop": lambda h: v1.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * y), [0, h])[1],
}


@pytest.mark.parametrize("between", BETWEEN)
def test_no_gradient_is_where_tensorflow_gives_none(meta, between):
    loss = v1.reduce_mean(layer(BETWEEN[between](layer(rows(), 2, "body")), 1, "head"))
    (slope,) = v1.gradients(loss, v1.trainable_variables("body/w"))
    v1.train.GradientDescentOptimizer(0.1).minimize(loss, var_list=v1.trainable_variables("head"))
    assert by_layer(report(meta()))["body"] == ("no_gradient" if slope is None else "no_optimizer")


def test_a_model_alone_tells_only_what_cannot_train(meta):
    v1.argmax(layer(v1.stop_gradient(layer(rows(), 2, "body")), 2, "head"), 1)
    facts = report(meta())
    assert (by_layer(facts), told(facts)) == (
        {"body": "no_gradient", "head": None},
        [("no_gradient", ["body"])],
    )


def test_a_network_that_gets_its_followers_gradient_trains(meta):
    """As in A3C."""
    layer(rows(), 2, "shared")
    loss = v1.reduce_mean(layer(rows(), 2, "worker"))
    central, local = v1.trainable_variables("shared"), v1.trainable_variables("worker")
    v1.train.AdamOptimizer().apply_gradients(zip(v1.gradients(loss, local), central, strict=True))
    for source, target in zip(central, local, strict=True):
        target.assign(source)
    facts = report(meta())
    assert (by_layer(facts), told(facts)) == ({"shared": "trains", "worker": "follows"}, [])


def test_a_long_branch_is_one_finding(meta):
    x = rows()
    for number in range(1, 13):
        x = layer(x, 3, f"fc_{number}")
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(layer(v1.stop_gradient(x), 1, "head")))
    (finding,) = report(meta())["findings"]
    assert (len(finding["variables"]), [cut["op"] for cut in finding["cuts"]]) == (24, ["StopGradient"])


# A tape's graph does not say which value is the loss.


class Dense(tf.Module):
    def __init__(self, name):
        super().__init__(name)
        with self.name_scope:
            self.w = tf.Variable(tf.eye(2), name="w")

    @tf.Module.with_name_scope
    def __call__(self, x):
        return tf.tanh(x @ self.w)


def descend(tape, loss, *layers, **options):
    weights = [one.w for one in layers]
    slopes = tape.gradient(loss, weights, **options)
    for weight, slope in zip(weights, tf.clip_by_global_norm(slopes, 1.0)[0], strict=True):
        if slope is not None:
            weight.assign_sub(0.1 * slope)


@pytest.mark.parametrize(("is_added", "expected"), [(True, "no_optimizer"), (False, "no_gradient")])
def test_a_loss_that_is_only_reported(is_added, expected):
    trunk, head, side = Dense("trunk"), Dense("head"), Dense("side")

    def step(x):
        with tf.GradientTape() as tape:
            hidden = trunk(x)
            main, extra = tf.reduce_mean(head(hidden)), tf.reduce_mean(side(hidden))
            loss = main + extra if is_added else main
        descend(tape, loss, trunk, head)
        return main, extra, loss

    assert by_layer(report(step, tf.ones([1, 2]))) == {"trunk": "trains", "head": "trains", "side": expected}


def test_a_gradient_reaches_what_comes_after_a_loop_under_a_tape():
    looped, forgotten = (tf.Variable(tf.eye(2), name=name) for name in ("looped", "forgotten"))

    def step(x):
        with tf.GradientTape() as tape:
            (x,) = tf.while_loop(lambda x: tf.reduce_sum(x) < 9, lambda x: (x @ looped,), (x,))
            loss = tf.reduce_sum(x @ forgotten)
        looped.assign_sub(0.1 * tape.gradient(loss, looped))
        return loss

    variables = tb_varhide.inspect(step, tf.ones((2, 2))).to_json()["variables"]
    assert {v["name"]: v["training"] for v in variables} == {"looped": "trains", "forgotten": "no_optimizer"}


def test_an_update_from_zeros_is_no_training():
    body, head = Dense("body"), Dense("head")

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(head(tf.stop_gradient(body(x))))
        descend(tape, loss, body, head, unconnected_gradients="zero")

    assert by_layer(report(step, tf.ones([1, 2]))) == {"body": "no_gradient", "head": "trains"}
    bare = report(traced(step, [1, 2]))
    assert sorted(training(bare).values()) == ["no_gradient", "trains"]


AFTER_THE_STEP = {
    "average": (lambda w, t: t.assign(0.9 * t + 0.1 * w), []),
    "reversed": (lambda w, t: w.assign(0.9 * w + 0.1 * t), ["never_updated", "trained_follower"]),
    "own average": (lambda w, t: w.assign(0.9 * w + 0.1 * w), ["never_updated", "self_follower"]),
    "own difference": (lambda w, t: w.assign_sub(0.1 * (w - w)), ["never_updated", "self_follower"]),
    "own copy": (lambda w, t: w.assign(w), ["never_updated", "self_follower"]),
    "decay": (lambda w, t: (w.assign_sub(0.1 * w), w.assign(w - 0.1 * w), t.assign(w)), []),
    "clipping": (lambda w, t: (w.assign(tf.clip_by_value(w, -1, 1)), t.assign(w)), []),
}


@pytest.mark.parametrize("case", AFTER_THE_STEP)
def test_who_follows_whom(case):
    online, target = Dense("online"), Dense("target")
    write, expected = AFTER_THE_STEP[case]

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(online(x) * tf.stop_gradient(target(x)))
        descend(tape, loss, online)
        write(online.w, target.w)

    assert [kind for kind, _ in told(report(step, tf.ones([1, 2])))] == expected


def test_a_weight_that_trains_against_its_flag(meta):
    weight = v1.get_variable("fixed/w", [3, 2], trainable=False)
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(v1.matmul(rows(), weight)), var_list=[weight])
    seen = tb_varhide.inspect(meta())
    assert (by_layer(seen.to_json()), told(seen.to_json())) == (
        {"fixed": "trains"},
        [("frozen_but_trained", [""])],
    )
    assert "parameters, frozen" not in seen.text()


def test_a_module_that_two_optimizers_write_says_so(meta):
    with v1.variable_scope("model"):
        with v1.variable_scope("trunk"):
            hidden = affine(rows(), 2)
        losses = {name: v1.reduce_mean(layer(hidden, 1, name)) for name in ("actor", "critic")}
    for name, loss in losses.items():
        v1.train.AdamOptimizer(name=f"for_{name}").minimize(loss)
    lines = tb_varhide.inspect(meta()).text().splitlines()
    assert lines[:2] == ["Trains:", "  model/trunk: 8 (57%), by for_actor and for_critic"]
    (row,) = [line for line in lines if "─ trunk" in line]
    assert row.endswith("updated by for_actor and for_critic")
