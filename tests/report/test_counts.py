"""Shared variables and call counts, against what the models' own Python objects say."""

import pytest

import demo_models
from demo_models.random_keras import random_model
from tb_varhide import inspect
from tb_varhide.report import build_report
from tb_varhide.rewriting import analyze_original
from tests.support.graphs import EXPECTED, LOGS, logged, traced


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request):
    return pytest.importorskip(request.param)


def calls_by_module(report):
    return {module["name"]: module["calls"] for module in report["modules"]}


@pytest.mark.parametrize("run", EXPECTED)
def test_logged_models(run):
    report = inspect(logged(run).graph_def).to_json()
    assert sum(variable["shared"] for variable in report["variables"]) == EXPECTED[run]["shared"]
    for home, calls in EXPECTED[run].get("modules", {}).items():
        assert calls_by_module(report)[home] == len(calls)


@pytest.mark.parametrize("name", demo_models.MODELS)
def test_demo_models(name):
    demo = demo_models.MODELS[name]
    report = build_report(analyze_original(demo.build())).to_json()
    assert report["totals"]["shared_variables"] == demo.sharing.shared_variables
    assert calls_by_module(report).items() >= demo.sharing.calls.items()
    kinds = {"look-alike": ["look_alikes"], "partly-shared": ["partial_sharing"], None: []}
    kinds["does-not-train"] = ["never_updated"] * 2
    assert [finding["kind"] for finding in report["findings"]] == kinds[demo.sharing.finding]


@pytest.mark.parametrize("version", ["keras2", "keras3"])
def test_saved_models(version):
    report = inspect(LOGS / version / "saved_model").to_json(scope="encoder")
    assert report["modules"][0]["calls"] == 2
    assert report["totals"] == {
        "variables": 8,
        "shared_variables": 8,
        "unique_parameters": (3 * 4 + 4) + 4 * 4 + (4 * 2 + 2),
        "parameters_per_call": 2 * 42,
        "trainable_parameters": 42 - 2 * 4,
        "flops": 2 * 2 * (3 * 4 + 4 * 2),
        "activation_bytes": 2 * 2 * (4 + 4 + 2) * 4,  # calls, ops a layer, widths, bytes
        "output_shapes": [[None, 2]],
    }


@pytest.mark.parametrize("seed", range(12))
def test_random_keras_models(keras, seed):
    truth = random_model(keras, seed)
    expected = {layer.name: count for layer, count in truth.call_counts.items() if layer.weights}
    report = inspect(truth.model).to_json()
    assert {m["name"].split("/")[-1]: m["calls"] for m in report["modules"] if m["variables"]} == expected
    assert report["totals"]["shared_variables"] == len(truth.shared_variables)
    assert report["totals"]["unique_parameters"] == truth.model.count_params()

    shapes = [array.shape for array in truth.example_inputs]
    plain = traced(lambda *x: truth.model(list(x) if len(x) > 1 else x[0]), *shapes)
    uses = sorted(variable["computations"] for variable in inspect(plain).to_json()["variables"])
    assert uses == sorted(count for layer, count in truth.call_counts.items() for _ in layer.weights)


LAYERS = {
    "dense": lambda k: k.layers.Dense(4, kernel_regularizer="l2"),
    "einsum": lambda k: k.layers.EinsumDense("abc,cd->abd", (None, 4), bias_axes="d"),
    "conv": lambda k: k.layers.Conv1D(4, 2, dilation_rate=2),
    "separable": lambda k: k.layers.SeparableConv1D(4, 2),
    "transposed": lambda k: k.layers.Conv1DTranspose(4, 2),
    "batch_norm": lambda k: k.layers.BatchNormalization(),
    "layer_norm": lambda k: k.layers.LayerNormalization(),
    "group_norm": lambda k: k.layers.GroupNormalization(2),
    "prelu": lambda k: k.layers.PReLU(),
    "simple_rnn": lambda k: k.layers.SimpleRNN(4),
    "gru": lambda k: k.layers.GRU(4),
    "gru_by_gate": lambda k: k.layers.GRU(4, reset_after=False, recurrent_dropout=0.1),
    "lstm_by_gate": lambda k: k.layers.LSTM(4, recurrent_dropout=0.1),
    "bidirectional": lambda k: k.layers.Bidirectional(k.layers.LSTM(4)),
    "spectral_norm": lambda k: k.layers.SpectralNormalization(k.layers.Dense(4)),
    "mixed_precision": lambda k: k.layers.Dense(4, dtype="mixed_float16"),
    "attention": lambda k: k.layers.MultiHeadAttention(2, 2),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_training_step_over_each_kind_of_layer(keras, name):
    """One layer object is called once and another twice, in one graph."""
    import tensorflow as tf

    if name == "spectral_norm" and not hasattr(keras, "ops"):
        pytest.skip("Keras 2's SpectralNormalization cannot be traced without AutoGraph")
    once, twice, optimizer = LAYERS[name](keras), LAYERS[name](keras), keras.optimizers.Adam()

    def apply(layer, x):
        arguments = (x, x) if name == "attention" else (x,)
        return tf.reduce_mean(tf.cast(layer(*arguments, training=True), "float32") ** 2)

    def step(a, b, c):
        with tf.GradientTape() as tape:
            loss = apply(once, a) + apply(twice, b) + apply(twice, c) + sum(once.losses)
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    for layer in (once, twice):
        apply(layer, tf.ones([2, 5, 4]))
    weights = once.trainable_weights + twice.trainable_weights
    optimizer.build(weights)
    report = inspect(traced(step, *[[2, 5, 4]] * 3)).to_json()
    uses = sorted(v["computations"] for v in report["variables"] if v["kind"] == "weight")
    assert uses == [1] * len(once.trainable_weights) + [2] * len(twice.trainable_weights)
    assert {v["computations"] for v in report["variables"] if v["kind"] == "state"} <= {1, 2}
    assert sum(v["kind"] == "optimizer" for v in report["variables"]) == 2 * len(weights) + 2
    assert report["borrowings"] == []
    assert {finding["kind"] for finding in report["findings"]} <= {"look_alikes"}


def test_calls_in_training_and_in_inference_mode_share(keras):
    norm = keras.layers.BatchNormalization()
    norm.build((2, 4))
    graph = traced(lambda a, b: norm(a, training=True) + norm(b, training=False), [2, 4], [2, 4])
    variables = inspect(graph).to_json()["variables"]
    assert (
        sorted((v["kind"], v["computations"]) for v in variables) == [("state", 2)] * 2 + [("weight", 2)] * 2
    )
