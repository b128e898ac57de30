import operator
import random

import keras
import pytest

from tb_varhide import diff, inspect
from tb_varhide.report.diff.alignment import align
from tests.support.graphs import LOGS


def differences(old, new):
    return [line for line in str(diff(old, new)).splitlines() if line[0] in "+-~"]


def chain(*layers):
    return keras.Sequential([keras.Input([4]), *layers])


def blocks(count, *, skip=True, activation="relu", extra_in=None):
    """A flat model, whose layers all have default names."""
    x = start = keras.Input([4])
    for place in range(count):
        inner = keras.layers.Dense(4)(x)
        if place == extra_in:
            inner = keras.layers.Dense(4)(inner)
        inner = keras.layers.Activation(activation)(inner)
        x = keras.layers.Add()([inner, x if skip else inner])
    return keras.Model(start, x)


@pytest.fixture(params=["live", "file"])
def as_source(request, tmp_path):
    def source(model):
        if request.param == "live":
            return inspect(model)
        model.save(path := tmp_path / f"{model.name}.keras")
        return inspect(path)

    return source


def siamese(*, shared=True, widths=(4, 2), branches=2):
    """Keras numbers layers per process, so no two of these have the same names."""

    def encoder():
        return keras.Sequential([keras.layers.Dense(width) for width in widths])

    inputs = [keras.Input([3]) for _ in range(branches)]
    encoders = [encoder()] * branches if shared else [encoder() for _ in inputs]
    return inspect(keras.Model(inputs, [call(x) for call, x in zip(encoders, inputs, strict=True)]))


def test_suffixes_are_no_difference():
    assert differences(siamese(), siamese()) == []
    assert (
        differences(
            inspect(LOGS / "tf1.15/gan_ref_variables"), inspect(LOGS / "tf1.15/gan_resource_variables")
        )
        == []
    )


def test_another_call_is_one_line():
    (line,) = differences(siamese(), siamese(branches=3))
    assert line.startswith("~ ")
    assert line.endswith("called 3 times, was called twice")


def test_lost_sharing():
    changed, added = sorted(differences(siamese(), siamese(shared=False)), reverse=True)
    assert changed.endswith("called once, was called twice")
    assert added.startswith("+ ")
    assert "sequential" in added


@pytest.mark.parametrize(("old", "new", "sign"), [((3, 2), (3, 3, 2), "+"), ((3, 3, 2), (3, 2), "-")])
def test_a_layer_in_the_middle_leaves_the_others_unchanged(old, new, sign):
    (line,) = differences(siamese(widths=old), siamese(widths=new))
    assert line.startswith(sign)
    assert line.endswith("2 variables, 12 parameters")


def test_a_changed_shape():
    (line,) = differences(siamese(), siamese(widths=(4, 5)))
    assert line.endswith("has 2 variables (4x5 and 5), had 2 variables (4x2 and 2)")


def test_a_second_module_in_place_of_a_second_call():
    twice, distinct = (
        inspect(LOGS / f"keras3/{run}_traced") for run in ("generator_twice", "generators_distinct")
    )
    changed, added = sorted(differences(twice, distinct), reverse=True)
    assert changed == "~ functional/generator: called once, was called twice"
    assert added.startswith("+ functional/generator_1: called once")


def test_an_inserted_layer_is_known_by_its_place_among_its_likes(as_source):
    old, new = blocks(4), blocks(4, extra_in=1)
    (change,) = diff(as_source(old), as_source(new)).to_json()["changes"]
    (module,) = change["modules"]
    dense = [layer.name for layer in new.layers if isinstance(layer, keras.layers.Dense)]
    assert (change["kind"], module["old"]) == ("added", None)
    assert module["new"].rpartition("/")[2] in dense[1:3]


def test_a_setting_in_every_block_is_one_line(as_source):
    (line,) = differences(as_source(blocks(4)), as_source(blocks(4, activation="tanh")))
    assert line.endswith("activation tanh, was relu")


def test_a_removed_skip(as_source):
    changes = diff(as_source(blocks(2)), as_source(blocks(2, skip=False))).to_json()["changes"]
    assert {aspect for change in changes for aspect in change["aspects"]} == {"wiring"}


def test_a_layer_without_weights(as_source):
    old, new = (
        chain(keras.layers.Dense(4), *extra, keras.layers.Dense(4))
        for extra in ([], [keras.layers.Dropout(0.25)])
    )
    (line,) = differences(as_source(old), as_source(new))
    assert line.startswith("+ ")
    assert "Dropout (0.25)" in line


def test_a_model_is_its_file_as_far_as_both_tell(tmp_path):
    model = blocks(2)
    model.save(tmp_path / "model.keras")
    changes = diff(model, tmp_path / "model.keras")
    assert not changes
    assert "wiring" in [gap["what"] for gap in changes.to_json()["not_compared"]]


def test_a_policy(as_source):
    old, new = (chain(keras.layers.Dense(4, dtype=policy)) for policy in ("float32", "mixed_float16"))
    assert "float16, was float32" in differences(as_source(old), as_source(new))[0]


def test_a_file_tells_of_a_layer_within_a_layer(tmp_path):
    for name, rate in (("old", 0.0), ("same", 0.0), ("new", 0.5)):
        inner = keras.layers.Bidirectional(keras.layers.GRU(2, dropout=rate))
        (tmp_path / f"{name}.json").write_text(keras.Sequential([keras.Input([3, 4]), inner]).to_json())
    assert not diff(tmp_path / "old.json", tmp_path / "same.json")
    assert diff(tmp_path / "old.json", tmp_path / "new.json")


def test_what_a_trace_does_not_hold_is_not_compared():
    changes = diff(*[LOGS / "keras3/generator_twice_traced"] * 2)
    assert not changes
    assert {"shapes", "classes"} <= {gap["what"] for gap in changes.to_json()["not_compared"]}
    assert str(changes).startswith("No differences in what was compared.")


@pytest.mark.parametrize(
    "run", ["tf1.15/rnn_while_loop", "tf1.15/partitioned", "keras2/saved_model", "keras3/siamese_lstm_fit"]
)
def test_a_log_does_not_differ_from_itself(run):
    assert differences(LOGS / run, LOGS / run) == []


@pytest.mark.parametrize("seed", range(20))
def test_long_sequences_are_aligned_around_their_edits(seed):
    draw = random.Random(seed)
    old = list(range(300))
    new = [item for item in old if draw.random() > 0.1]
    for extra in range(20):
        new.insert(draw.randrange(len(new)), -1 - extra)
    assert align(old, new, operator.eq, operator.eq) == [(item, item) for item in new if item >= 0]
