"""A picture has all of the model and its loss, nothing of its gradients, and marks that are true."""

import pytest

from tb_varhide import limits
from tb_varhide.api import load_graph
from tb_varhide.view import ViewState
from tests.browser import logs
from tests.support.graphs import built, sketch, traced
from tests.support.views import arrows, boxes, viewer_of

ALL = ViewState(depth=9)


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow


@pytest.fixture(scope="module")
def keras():
    import keras

    return keras


def ops_of_step(tf, loss_of):
    """The op types that are drawn of a step in which only a tracker takes the loss."""
    kernel, total = tf.Variable(tf.ones((4, 4))), tf.Variable(0.0, trainable=False)

    def step(x):
        with tf.GradientTape() as tape:
            loss = loss_of(lambda x: x @ kernel, x)
        kernel.assign_sub(tape.gradient(loss, kernel))
        total.assign_add(loss)

    return {box.op for box in viewer_of(traced(step, (2, 4))).view(ALL).boxes}


def test_a_tracked_loss_has_all_its_terms(tf):
    def loss(layer, x):
        return tf.reduce_mean((x - (y := layer(x))) ** 2) + tf.reduce_sum(tf.exp(y))

    assert {"Sub", "Pow", "Mean", "Exp", "Sum", "AddV2"} <= ops_of_step(tf, loss)


def test_a_gradient_penalty_is_part_of_the_loss(tf):
    def loss(layer, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            score = tf.reduce_sum(tf.tanh(layer(x)))
        return score + tf.reduce_max(tf.abs(tape.gradient(score, x)))

    drawn = ops_of_step(tf, loss)
    assert {"Abs", "Max"} <= drawn and "TanhGrad" not in drawn


def test_a_custom_gradient_is_hidden_with_the_others(tf):
    drawn = ops_of_step(tf, lambda layer, x: tf.reduce_mean(tf.nn.silu(layer(x))))
    assert "Sigmoid" in drawn and drawn.isdisjoint({"Square", "Sub"})


def test_a_layer_that_is_called_inside_and_outside_a_nested_model_is_marked_twice(keras):
    start, tied = keras.Input((4,)), keras.layers.Dense(4, name="tied")
    backbone = keras.Model(start, keras.layers.Dense(4)(tied(start)), name="backbone")
    view = viewer_of(load_graph(keras.Model(start, tied(backbone(start))), None)).view(ALL)
    calls = [box for box in view.boxes if box.label == "tied"]
    assert len(calls) == 2 and all(call.badge and call.module == 0 for call in calls)


def test_the_share_that_trains_counts_a_frozen_weight_of_a_layer_that_trains(keras):
    if not hasattr(keras.layers.Dense, "enable_lora"):
        pytest.skip("Keras 2 has no LoRA")
    model = keras.Sequential([keras.Input((20,)), keras.layers.Dense(20, use_bias=False, name="adapted")])
    model.layers[0].enable_lora(2)
    (box,) = [box for box in viewer_of(load_graph(model, None)).view(ALL).boxes if box.label == "adapted"]
    assert box.frozen == pytest.approx(400 / 480)


def test_an_input_of_free_length_has_its_shape_and_a_quantized_weight_its_chip():
    def build(v1):
        weight = v1.quantization.fake_quant_with_min_max_args(v1.constant(0.5, shape=(7, 30)))
        v1.matmul(v1.placeholder("float32", (None, None), name="x"), weight, name="product")

    drawn = boxes(viewer_of(built(build)).view(ALL))
    assert drawn["x"].caption == "?x?"
    assert ["7x30" in chip.text for chip in drawn["product"].chips] == [True]


def test_networks_without_scopes_have_one_arrow_for_each_pair():
    lines = ["x Placeholder"]
    for net in ("actor", "critic"):
        for side in (net, f"{net}_target"):
            for layer, source in enumerate(["x", f"{side}0/MatMul", f"{side}1/MatMul"]):
                lines += [
                    f"{side}{layer}/w VariableV2",
                    f"{side}{layer}/MatMul MatMul {source} {side}{layer}/w",
                ]
        lines += [f"copy_{net}{layer} Assign {net}_target{layer}/w {net}{layer}/w" for layer in range(3)]
    view = viewer_of(sketch("\n".join(lines))).view(ALL)
    assert arrows(view, "copy") == {
        (f"{net}0/MatMul", f"{net}_target0/MatMul") for net in ("actor", "critic")
    }
    assert [arrow.count for arrow in view.arrows if arrow.kind == "copy"] == [3, 3]


def test_a_finding_is_drawn_unless_the_graph_is_too_large_and_that_is_said(monkeypatch):
    viewer = viewer_of(logs.twins())
    assert boxes(viewer.view(ViewState()))["encoder_1"].finding == "alike, not shared"
    assert "Findings" in [fact.label for fact in viewer.details(ViewState(selected="s:encoder_1")).facts]
    monkeypatch.setattr(limits, "MAX_NODES_WITH_DRAWN_FINDINGS", 3)
    view = viewer_of(logs.twins()).view(ViewState())
    assert not any(box.finding for box in view.boxes) and "not drawn" in view.notes[-1]
