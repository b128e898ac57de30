"""FLOPs, shapes and settings of Keras models. Each count is worked out here from the layer's sizes."""

import pytest

from tests.support.answers import report


def convolutions(layers):
    return [9, 9, 3], [
        (layers.Conv2D(8, 3, 2, activation="relu"), 4 * 4 * 8 * 27),
        (layers.DepthwiseConv2D(3, padding="same"), 4 * 4 * 8 * 9),
        (layers.Conv2DTranspose(2, 3, 2, padding="same"), 4 * 4 * 8 * 9 * 2),
        (layers.Flatten(), 0),
        (layers.Dense(5), 8 * 8 * 2 * 5),
    ]


def sequences(layers):
    return [7, 6], [
        (layers.Dense(4), 7 * 6 * 4),
        (layers.LayerNormalization(), 0),
        (layers.LSTM(3, return_sequences=True), 7 * (4 + 3) * 4 * 3),
        (layers.GRU(2), 7 * (3 + 2) * 3 * 2),
    ]


def waves(layers):
    """Fifteen steps do not divide into the blocks in which TensorFlow runs a dilated convolution."""
    return [15, 4], [
        (layers.Conv1D(8, 3, padding="causal", dilation_rate=2), 15 * 8 * 3 * 4),
        (layers.MaxPooling1D(), 0),
        (layers.SeparableConv1D(6, 3), 5 * 8 * (3 + 6)),
        (layers.GlobalAveragePooling1D(), 0),
        (layers.Dense(3), 6 * 3),
    ]


def module(facts, name):
    (found,) = [own for own in facts["modules"] if own["name"].rpartition("/")[2] == name]
    return found


@pytest.mark.parametrize("batch", [None, 3])
@pytest.mark.parametrize("make", [convolutions, sequences, waves])
def test_the_flops_of_each_layer(keras, make, batch, tmp_path):
    shape, counted = make(keras.layers)
    model = keras.Sequential([keras.Input(shape, batch_size=batch), *(layer for layer, _ in counted)])
    expected = {layer.name: 2 * count * (batch or 1) for layer, count in counted if count}
    facts = report(model)
    assert {name: module(facts, name)["flops"] for name in expected} == expected
    assert facts["totals"]["flops"] == sum(expected.values())
    assert facts["totals"]["output_shapes"] == [[batch, counted[-1][0].units]]
    model.save(tmp_path / "model.keras")
    assert report(tmp_path / "model.keras")["totals"]["flops"] == sum(expected.values())


def test_attention_and_two_calls(keras):
    x, attend = keras.Input([5, 8]), keras.layers.MultiHeadAttention(2, 3, name="attend")
    facts = report(keras.Model(x, attend(attend(x, x), x)))
    once = 2 * (4 * 5 * 8 * 6 + 2 * 5 * 5 * 6)
    assert (module(facts, "attend")["flops"], module(facts, "attend")["output_shapes"]) == (
        2 * once,
        [[None, 5, 8]],
    )
    assert module(facts, "attend")["settings"]["num_heads"] == "2"


def test_two_batches_in_one_count_as_two(keras):
    a, b = keras.Input([4]), keras.Input([4])
    model = keras.Model([a, b], keras.layers.Dense(3)(keras.layers.Concatenate(axis=0)([a, b])))
    assert report(model)["totals"]["flops"] == 2 * 2 * 4 * 3


def test_a_free_length_gives_no_count(keras):
    model = keras.Sequential([keras.Input([None, 4]), keras.layers.Dense(3)])
    assert (report(model)["totals"]["flops"], report(model)["totals"]["activation_bytes"]) == (None, None)


def test_a_step_that_is_shown_once_counts_for_all(keras):
    layers = keras.layers
    frame = keras.Sequential([layers.Conv2D(2, 3), layers.Flatten()])
    steps = [layers.TimeDistributed(frame), layers.TimeDistributed(layers.Dense(3)), layers.Dense(1)]
    model = keras.Sequential([keras.Input([5, 4, 4, 1]), *steps])
    assert report(model)["totals"]["flops"] == 2 * 5 * (2 * 2 * 2 * 9 + 8 * 3 + 3)
