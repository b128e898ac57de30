"""The report and the claims, from live models."""

import math

import numpy as np
import pytest

import tb_varhide
from tb_varhide import VarhideError, assert_overlap, assert_separate, assert_shared

X = np.ones((2, 4), "float32")


def report(*arguments):
    return tb_varhide.inspect(*arguments).to_json()


def calls(facts):
    return {module["name"]: module["calls"] for module in facts["modules"]}


def stack(keras, *layers, name=None):
    return keras.Sequential([keras.Input([4]), *layers], name=name)


def test_totals_are_those_of_keras(keras):
    layers = keras.layers
    scale, frozen = layers.Normalization(), layers.Dense(3, trainable=False)
    scale.adapt(X)
    recurrent = layers.GRU(2, stateful=True)
    parts = [
        scale,
        frozen,
        layers.BatchNormalization(),
        layers.Dropout(0.5),
        layers.RepeatVector(2),
        recurrent,
    ]
    model = keras.Sequential([keras.Input([4], batch_size=2), *parts])
    facts = report(model)
    assert facts["totals"]["unique_parameters"] == model.count_params()
    assert facts["totals"]["trainable_parameters"] == sum(math.prod(w.shape) for w in model.trainable_weights)
    assert facts["findings"] == []


@pytest.mark.parametrize("steps", [3, None])
def test_a_wrapper_applies_its_layer_once(keras, steps):
    wrapper = keras.layers.TimeDistributed(
        stack(keras, keras.layers.Dense(2, name="fc"), name="in"), name="td"
    )
    facts = report(keras.Sequential([keras.Input([steps, 4]), wrapper], name="m"))
    assert (calls(facts)["m/td/in/fc"], facts["totals"]["shared_variables"]) == (1, 0)


def test_a_layer_that_hands_on_its_weight_lends_it_to_nobody(keras):
    class Positions(keras.layers.Layer):
        def build(self, shape):
            self.table = self.add_weight(name="table", shape=(9, 4))

        def call(self, x):
            return self.table[:2]

    x, positions, add = keras.Input([4], batch_size=2), Positions(), keras.layers.Add()

    model = keras.Model(x, add([x, positions(x)]), name="m")
    assert "Borrowed" not in tb_varhide.inspect(model).text()


def test_a_layer_that_several_hold_lies_under_the_first_to_call_it(keras):
    class Task(keras.Model):
        def __init__(self):
            super().__init__(name="task")
            self.tied = keras.layers.Dense(4, name="tied")
            self.backbone = stack(keras, self.tied, name="backbone")

        def call(self, x):
            return self.tied(self.backbone(x))

    assert calls(report(Task(), X))["task/backbone/tied"] == 2


def test_claims_take_layers_and_models(keras):
    trunk, head = keras.layers.Dense(4), keras.layers.Dense(2)
    online, aliased = stack(keras, trunk, head), stack(keras, trunk, keras.layers.Dense(2))
    assert_overlap(online, aliased)
    assert_shared(online, stack(keras, trunk, head))
    assert_separate(online, keras.models.clone_model(online))
    assert_separate(tb_varhide.inspect(online), trunk, head)
    for claim in assert_separate, assert_shared:
        with pytest.raises(AssertionError, match="kernel"):
            claim(online, aliased)
    with pytest.raises(AssertionError):
        assert_overlap(online, trunk, head)


def test_a_wrong_argument_is_refused(keras, tmp_path):
    model, other = stack(keras, keras.layers.Dense(2)), stack(keras, keras.layers.Dense(2), name="other")
    for message, attempt in {
        "not a ndarray": lambda: assert_separate(model, X, X),
        "'other' is no part": lambda: assert_separate(tb_varhide.inspect(model), model, other),
        "is a class": lambda: tb_varhide.inspect(keras.Model),
        "is empty": lambda: tb_varhide.inspect([]),
        "cannot be called": lambda: tb_varhide.inspect([model, 3]),
        "1 item for 2 models": lambda: tb_varhide.inspect([model, other], [X]),
        "no model has that key": lambda: tb_varhide.inspect({"a": model}, {"b": X}),
        "logdir must be a path": lambda: tb_varhide.log_model(tmp_path, model),
    }.items():
        with pytest.raises(VarhideError, match=message):
            attempt()
