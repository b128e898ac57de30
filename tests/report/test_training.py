"""Who writes the weights: optimizers, copies and moving averages."""

import pytest
import tensorflow.compat.v1 as v1

from tb_varhide import diff, inspect
from tests.support.graph_mode import affine, layer, rows


def network(name):
    with v1.variable_scope(name):
        return affine(layer(rows(), 5, "hidden"), 1), v1.trainable_variables(name + "/")


def q_learning(follow):
    (now, online), (later, target) = network("online"), network("target")
    for source, follower in zip(online, target, strict=True):
        follow(source, follower)
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(v1.square(now - later)), var_list=online)


@pytest.mark.parametrize(
    ("kind", "words", "follow"),
    [
        ("copy", "a copy", lambda w, t: t.assign(w)),
        ("average", "a moving average", lambda w, t: t.assign_sub(0.01 * (t - w))),
        ("average", "a moving average", lambda w, t: t.assign(t + v1.placeholder("float32", []) * (w - t))),
    ],
)
def test_a_target_follows_its_online_network(meta, kind, words, follow):
    q_learning(follow)
    report = inspect(meta())
    leaves = ("hidden/w", "hidden/b", "w", "b")
    copies = {(copy["from"], copy["to"], copy["kind"]) for copy in report.to_json()["copies"]}
    assert copies == {(f"online/{leaf}", f"target/{leaf}", kind) for leaf in leaves}
    assert f"target follows online, as {words} of 4 variables" in report.text()
    assert (report.to_json()["totals"]["shared_variables"], report.to_json()["findings"]) == (0, [])


def test_a_twin_that_only_gets_no_gradient_is_mentioned_once(meta):
    def flat(first):
        return layer(layer(rows(), 5, f"fc_{first}"), 1, f"fc_{first + 1}")

    now, online = flat(1), v1.trainable_variables()
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(now - flat(3)), var_list=online)
    (finding,) = inspect(meta()).to_json()["findings"]
    assert finding["message"] == "fc_3 and fc_4: likely a target network"


def gan(meta, *, mistake):
    made = layer(rows(), 3, "maker")
    loss = v1.reduce_mean(layer(made, 1, "judge"))
    for name in ("judge", "maker"):
        weights = v1.trainable_variables(None if mistake and name == "maker" else name)
        v1.train.AdamOptimizer(name=f"for_{name}").minimize(loss, var_list=weights)
    return inspect(meta())


def test_which_optimizer_writes_what(meta):
    right = gan(meta, mistake=False)
    with v1.Graph().as_default():
        wrong = gan(meta, mistake=True)
    written = {v["name"]: v["updated_by"] for v in wrong.to_json()["variables"] if v["kind"] == "weight"}
    assert (written["maker/w"], written["judge/b"]) == (["for_maker"], ["for_judge", "for_maker"])
    assert "updated by for_judge and for_maker" in wrong.text()
    assert "~ judge: updated by for_judge and for_maker, was by for_judge" in str(diff(right, wrong))


def test_one_optimizer_is_not_mentioned(meta):
    step = v1.train.get_or_create_global_step()
    v1.train.GradientDescentOptimizer(0.1).minimize(v1.reduce_mean(network("net")[0]), step)
    report = inspect(meta())
    assert {name for v in report.to_json()["variables"] for name in v["updated_by"]} == {"GradientDescent"}
    assert "updated by" not in report.text()


def test_a_master_copy_in_full_precision_is_the_optimizers(meta):
    weight = v1.get_variable("w", [3, 2], "float16")
    (slope,) = v1.gradients(v1.reduce_mean(v1.matmul(v1.cast(rows(), "float16"), weight)), weight)
    master = v1.get_variable("master", [3, 2], trainable=False)
    v1.train.GradientDescentOptimizer(0.1).apply_gradients([(v1.cast(slope, "float32"), master)])
    weight.assign(v1.cast(master, "float16"))
    facts = inspect(meta()).to_json()
    assert (facts["totals"]["unique_parameters"], facts["copies"], facts["findings"]) == (6, [], [])


def test_a_number_that_is_fed_while_training_is_a_schedule(meta):
    limit = v1.Variable(0.2)
    limit.assign(v1.placeholder("float32"))
    clipped = v1.clip_by_value(layer(rows(), 2, "dense"), 1 - limit, 1 + limit)
    v1.train.AdamOptimizer().minimize(v1.reduce_mean(clipped), var_list=v1.trainable_variables("dense"))
    facts = inspect(meta()).to_json()
    assert (facts["totals"]["variables"], facts["findings"]) == (2, [])
