import random

import numpy as np
import pytest

from tb_varhide import VarhideError
from tb_varhide.capture import model_graph
from tests.support.recordings import Stated

X = np.ones((2, 4), "float32")


def stated(*arguments):
    return Stated(model_graph(*arguments))


def path(weight):
    return getattr(weight, "path", None) or weight.name.removesuffix(":0")


def paths(layer):
    return set(map(path, layer.weights))


def net(keras, name):
    return keras.Sequential([keras.Input([4]), keras.layers.Dense(4, name=f"{name}_fc")], name=name)


def subclassed(keras, call, methods=None, **parts):
    def __init__(self):
        keras.Model.__init__(self, name="net")
        for name, part in parts.items():
            setattr(self, name, part)

    return type("Net", (keras.Model,), {"__init__": __init__, "call": call, **(methods or {})})()


def test_each_call_is_stated_with_its_layer_and_takes_no_other_layers_name(keras):
    twice, other, x = net(keras, "encoder"), net(keras, "encoder_1"), keras.Input([4])
    facts = stated(keras.Model(x, other(twice(twice(x))), name="m"))
    assert facts.calls == {
        "m": ["m"],
        "m/encoder": ["m/encoder", "m/encoder_2"],
        "m/encoder/encoder_fc": ["m/encoder/encoder_fc", "m/encoder_2/encoder_fc"],
        "m/encoder_1": ["m/encoder_1"],
        "m/encoder_1/encoder_1_fc": ["m/encoder_1/encoder_1_fc"],
    }
    assert facts.modules.keys() == facts.calls.keys()
    assert facts.modules["m/encoder"].class_name == "Sequential"
    assert facts.reads("m/encoder") == facts.reads("m/encoder_2") == paths(twice)
    assert {facts.variables[name].module for name in paths(other)} == {"m/encoder_1/encoder_1_fc"}
    assert facts.recording.mode == "inference"


def test_a_tied_weight_belongs_to_the_layer_that_made_it(keras):
    dense = keras.layers.Dense(4, use_bias=False, name="fc")
    dense(X)

    class Borrower(keras.layers.Layer):
        def __init__(self):
            super().__init__(name="borrower")
            self.table = dense.kernel

        def call(self, x):
            return x * self.table[0]

    facts = stated(subclassed(keras, lambda self, x: self.b(self.a(x)), a=Borrower(), b=dense), X)
    (kernel,) = facts.variables.values()
    assert (kernel.module, kernel.tracked) == ("net/fc", None)
    assert facts.reads("net/borrower") == facts.reads("net/fc") == {kernel.name}
    assert facts.modules["net/borrower"].also_holds == (f"V:{kernel.name}",)


def test_layers_that_do_nothing_at_inference_stand_in_the_flow(keras):
    layers = keras.layers
    idle = [
        layers.RandomFlip(name="flip"),
        layers.RandomRotation(0.1, name="turn"),
        layers.Dropout(0.5, name="drop"),
    ]
    facts = stated(keras.Sequential([keras.Input([4, 4, 3]), *idle, layers.Dense(1)], name="m"))
    assert [layer.name for layer in idle if not facts.in_the_flow(f"m/{layer.name}")] == []


def test_a_mask_passes_through_an_idle_layer(keras):
    masks = []

    class Masked(keras.layers.Layer):
        def call(self, x, mask=None):
            masks.append(mask)
            return x

    embed, drop = keras.layers.Embedding(5, 2, mask_zero=True), keras.layers.Dropout(0.5)
    model = subclassed(keras, lambda self, x: self.c(self.b(self.a(x))), a=embed, b=drop, c=Masked())
    stated(model, np.ones((2, 3), "int32"))
    assert masks[-1] is not None


def test_an_added_loss_is_an_output(keras):
    def call(self, x):
        self.add_loss(self.critic(x)[0, 0])
        return self.body(x)

    facts = stated(subclassed(keras, call, body=net(keras, "body"), critic=net(keras, "critic")), X)
    assert facts.in_the_flow("net/critic")


def test_weights_that_nothing_reads_are_stated_with_what_may_read_them(keras):
    def call(self, x, training=False):
        return self.auxiliary(x) if training else self.body(self.scale(x))

    parts = {name: net(keras, name) for name in ("body", "auxiliary", "decoder", "forgotten")}
    scale = keras.layers.Normalization()
    scale.adapt(X)
    facts = stated(
        subclassed(keras, call, {"decode": lambda self, x: self.decoder(x)}, scale=scale, **parts), X
    )
    unread = {name: facts.variables[name].read_elsewhere for name in facts.variables.keys() - facts.reads()}
    assert {name for name, is_excused in unread.items() if not is_excused} == paths(parts["forgotten"])
    assert unread.keys() >= paths(parts["auxiliary"]) | paths(parts["decoder"])
    assert sorted(facts.recording.notes) == [
        "This graph does not use weights of net/auxiliary/auxiliary_fc that training reads.",
        "This graph does not use weights of net/decoder/decoder_fc that Net.decode() may read.",
    ]


def test_a_layer_that_the_model_calls_and_does_not_hold_is_untracked(keras):
    stray, body = net(keras, "stray"), net(keras, "body")
    facts = stated(subclassed(keras, lambda self, x: stray(stray(self.body(x))), body=body), X)
    assert {name for name, own in facts.variables.items() if own.tracked is False} == paths(stray)
    assert facts.calls["net/stray"] == ["net/stray", "net/stray_1"]
    assert facts.recording.notes == ("count_params() leaves out 20 untracked parameters.",)


def test_what_trains_is_what_keras_says(keras):
    base = keras.Sequential(
        [net(keras, "a"), net(keras, "b"), keras.layers.BatchNormalization()], name="base"
    )
    model = keras.Sequential([keras.Input([4]), base, net(keras, "head")], name="m")
    base.trainable = False
    base.layers[1].trainable = True  # Keras 2 and 3 differ on what this does
    facts = stated(model)
    assert facts.variables.keys() == paths(model)
    assert {name for name, own in facts.variables.items() if own.trainable} == set(
        map(path, model.trainable_weights)
    )
    assert (facts.modules["m/base"].trainable, facts.modules["m/head"].trainable) == (False, True)


def test_a_function_states_the_calls_of_layers_that_it_cannot_be_seen_to_reach(keras):
    seen, hidden = net(keras, "seen"), net(keras, "hidden")
    fetch = {"layer": hidden}.get
    facts = stated(lambda x: fetch("layer")(seen(seen(x, training=True))), X)
    assert (facts.calls["seen"], facts.calls["hidden"]) == (["seen", "seen_1"], ["hidden"])
    assert facts.reads("hidden") == paths(hidden)
    assert {own.tracked for own in facts.variables.values()} == {None}
    assert facts.recording.mode == "training"


def test_several_models_share_one_graph(keras):
    trunk = net(keras, "trunk")
    first = keras.Sequential([keras.Input([4]), trunk])
    second = subclassed(keras, lambda self, x: self.trunk(x), trunk=trunk)
    facts = stated({"train": first, "serve": second}, {"serve": X})
    assert facts.calls["train/trunk"] == ["train/trunk", "serve/trunk"]
    assert facts.modules["serve"].also_holds == ("train/trunk",)
    assert stated([first, second], [None, X]).variables.keys() == paths(trunk)


def test_outputs_have_their_names(keras):
    x = keras.Input([4])
    a, b = keras.layers.Dense(1, name="a")(x), keras.layers.Dense(1, name="b")(x)
    for outputs, names in ([b, a], ["b", "a"]), ({"p": b, "q": a}, ["p", "q"]), (a, ["output"]):
        assert [output.name for output in stated(keras.Model(x, outputs)).recording.outputs] == names


def test_recording_changes_no_weight_random_state_or_attribute(keras):
    layers = keras.layers
    model = keras.Sequential(
        [keras.Input([4]), layers.Dense(3), layers.BatchNormalization(), layers.Dropout(0.5)]
    )

    def state():
        values = [np.array(variable) for variable in model.variables]
        return (
            values,
            random.getstate(),
            np.random.get_state()[1:],
            dict(vars(layers.Layer)),
            "call" in vars(model),
        )

    before = state()
    stated(lambda x: model(x, training=True) + random.random() + np.random.rand(), X)
    np.testing.assert_equal(state(), before)


def test_a_layer_that_is_made_anew_in_each_call_is_refused(keras):
    with pytest.raises(VarhideError, match="ariables"):
        stated(lambda x: keras.layers.Dense(2)(x), X)
