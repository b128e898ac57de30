"""Weights, counts and claims from the files that Keras saves, against the model that was saved."""

import collections
import math
import zipfile

import pytest

import tb_varhide
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files import from_json
from tb_varhide.model.recording import read_recording
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import open_source
from tb_varhide.view import Viewer, ViewState

both_files = pytest.mark.parametrize("name", ["model.keras", "model.h5"])


def saved(model, path):
    if path.suffix == ".json":
        path.write_text(model.to_json())
    else:
        model.save(str(path))
    return path


def is_keras3(keras):
    return hasattr(keras, "ops")


def tower(keras, name, layer):
    x = keras.Input((4,))
    return keras.Model(x, layer(x), name=name)


def side_by_side(keras, *parts, shape=(4,)):
    x = keras.Input(shape)
    return keras.Model(x, [part(x) for part in parts])


def separate(path, *names):
    try:
        tb_varhide.assert_separate(path, *names)
    except VarhideError as error:
        assert "cannot tell" in str(error)
        return None
    except AssertionError:
        return False
    return True


def edges(graph):
    nodes = graph.graph_def.node
    return {node.name: [text for text in node.input if text not in graph.variables] for node in nodes}


def assert_counts(path, model):
    report = tb_varhide.inspect(path).to_json()
    trainable = sum(math.prod(weight.shape) for weight in model.trainable_weights)
    assert report["totals"]["unique_parameters"] == model.count_params()
    assert report["totals"]["trainable_parameters"] == trainable
    assert (report["blind_spots"], report["findings"]) == ([], [])
    return {variable["name"]: variable for variable in report["variables"]}


@both_files
def test_layers_that_nest_their_weights(keras, tmp_path, name):
    layers, x = keras.layers, keras.Input((3, 4))
    parts = [layers.Dense(5, name="cold", trainable=False), layers.BatchNormalization(scale=False, name="bn")]
    encoder = keras.Sequential([keras.Input((4,)), *parts, layers.Dense(4, name="fc")], name="encoder")
    encoder.compute_output_shape = lambda shape: shape  # which a Sequential of Keras 3.3 lacks
    each = layers.TimeDistributed(encoder, name="each")
    h = layers.MultiHeadAttention(2, 3, name="attention")(each(x), each(x))
    h = layers.Bidirectional(layers.GRU(2, return_sequences=True, name="gru"), name="both")(h)
    cells = [layers.LSTMCell(6, name="first"), layers.SimpleRNNCell(7, use_bias=False, name="second")]
    model = keras.Model(x, layers.RNN(layers.StackedRNNCells(cells, name="cells"), name="rnn")(h))

    variables = assert_counts(saved(model, tmp_path / name), model)
    assert variables["each/encoder/bn/beta"]["shared"]
    assert variables["each/encoder/cold/kernel"]["shape"] == [4, 5]
    assert variables["both/backward_gru/recurrent_kernel"]["shape"] == [2, 6]
    assert variables["rnn/cells/second/kernel"]["shape"] == [6, 7]


def test_an_archive_that_was_unzipped_or_deflated(keras, tmp_path):
    model = tower(keras, "net", keras.layers.Dense(3))
    with zipfile.ZipFile(saved(model, tmp_path / "model.keras")) as archive:
        archive.extractall(tmp_path / "folder")
    with zipfile.ZipFile(tmp_path / "again.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        for member in (tmp_path / "folder").iterdir():
            archive.write(member, member.name)
    assert_counts(tmp_path / "folder", model)
    assert_counts(tmp_path / "again.keras", model)


def test_layers_that_were_renamed_after_they_were_built(keras, tmp_path):
    inner = keras.Sequential([keras.Input((4,)), keras.layers.Dense(3), keras.layers.Dense(2)], name="inner")
    for layer, name in zip(inner.layers, "ab", strict=True):
        setattr(layer, "name" if is_keras3(keras) else "_name", name)
    model = side_by_side(keras, inner)
    assert assert_counts(saved(model, tmp_path / "model.h5"), model)["inner/b/kernel"]["shape"] == [3, 2]


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "model.json"])
@pytest.mark.parametrize("shared", [True, False])
def test_three_models_with_one_layer_or_its_clones(keras, tmp_path, name, shared):
    layers = [keras.layers.Dense(4, name="fc") for _ in range(3)]
    towers = [tower(keras, key, layers[0 if shared else n]) for n, key in enumerate("ABC")]
    model = side_by_side(keras, *towers, keras.layers.Dense(2))
    path = saved(model, tmp_path / name)
    if name == "model.keras":
        assert_counts(path, model)
        assert separate(path, "A", "B") is (not shared)
    else:
        assert separate(path, "A", "B") in (None, not shared)


@pytest.mark.parametrize("wrapper", ["TimeDistributed", "RNN", "Bidirectional"])
def test_one_layer_in_two_wrappers(keras, tmp_path, wrapper):
    inner = getattr(keras.layers, {"RNN": "GRUCell", "Bidirectional": "GRU"}.get(wrapper, "Dense"))(3)
    left, right = (getattr(keras.layers, wrapper)(inner, name=name) for name in "AB")
    model = side_by_side(keras, left, right, shape=(3, 4))
    truth = {*map(id, left.weights)}.isdisjoint(map(id, right.weights))
    assert separate(saved(model, tmp_path / "model.keras"), "A", "B") is truth
    assert separate(saved(model, tmp_path / "model.json"), "A", "B") is (truth or None)


@pytest.mark.parametrize("name", ["model.keras", "model.h5", "model.json"])
def test_the_cell_of_another_layer_is_never_separate_from_it(keras, tmp_path, name):
    lstm = keras.layers.LSTM(3, name="A")
    model = side_by_side(keras, lstm, keras.layers.RNN(lstm.cell, name="B"), shape=(3, 4))
    assert not separate(saved(model, tmp_path / name), "A", "B")


@both_files
def test_a_subclassed_layer_is_a_blind_spot_with_weights(keras, tmp_path, name):
    class Inside(keras.layers.Layer):
        def __init__(self, name):
            super().__init__(name=name)
            self.block = keras.layers.Dense(4)

        def call(self, x):
            return self.block(self.block(x))

    model = side_by_side(keras, Inside("A"), keras.layers.Dense(1, name="B"), keras.layers.Dense(2, name="C"))
    path = saved(model, tmp_path / name)
    report = tb_varhide.inspect(path).to_json()
    assert [spot["scope"] for spot in report["blind_spots"]] == ["A"]
    assert report["totals"]["unique_parameters"] == model.count_params()
    assert (separate(path, "A", "B"), separate(path, "B", "C")) == (None, True)
    with pytest.raises(VarhideError, match="cannot tell"):  # A may call B
        tb_varhide.assert_shared(path, "B")


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_subclassed_layer_with_a_config_as_short_as_an_operations(keras, tmp_path, is_nested):
    class Scale(keras.layers.Layer):
        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=[4])

        def call(self, x):
            return x * self.factor

        def get_config(self):
            return {"name": self.name}

    layer = Scale(name="scale")
    model = side_by_side(keras, tower(keras, "inner", layer) if is_nested else layer)
    report = tb_varhide.inspect(saved(model, tmp_path / "model.h5")).to_json()
    assert [spot["scope"] for spot in report["blind_spots"]] == ["inner/scale" if is_nested else "scale"]
    assert report["totals"]["unique_parameters"] == 4


@pytest.mark.parametrize("name", ["net.weights.h5", "older.h5"])
def test_a_file_of_weights_gives_the_tree_and_the_count(keras, tmp_path, name):
    if is_keras3(keras) and name == "older.h5":
        pytest.skip("only Keras 2 writes that form")
    inner = tower(keras, "inner", keras.layers.Dense(3))
    model = side_by_side(keras, inner, inner, keras.layers.Dense(2))
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_weights)
    model.save_weights(str(tmp_path / name))
    facts = tb_varhide.inspect(tmp_path / name).to_json()
    assert (facts["kind"], facts["totals"]["unique_parameters"]) == ("weights", model.count_params())
    assert sorted(variable["name"].count("/") for variable in facts["variables"]) == [1, 1, 2, 2]


@pytest.mark.parametrize(
    ("kind", "keys"),
    [(collections.OrderedDict, "za"), (dict, "za"), (dict, [10, 2]), (dict, ["10", "2"])],
    ids=["ordered", "plain", "numbers", "digits"],
)
@pytest.mark.parametrize("chained", [False, True])
def test_keyed_outputs_reach_their_consumers(keras, kind, keys, chained):
    dense, i, x = keras.layers.Dense, keras.Input((4,)), keras.Input((4,))
    first = dense(2, name="first")(i)
    second = dense(3, name="second")(first) if chained else dense(2, name="second")(i)
    heads = keras.Model(i, kind(zip(keys, [first, second], strict=True)), name="inner")(x)
    outputs = {f"out_{n}": dense(1, name=f"after_{n}")(heads[key]) for n, key in enumerate(keys)}
    graph = from_json(keras.Model(x, outputs).to_json())

    recording = read_recording(graph.graph_def)
    assert {output.name: output.tensor for output in recording.outputs} == {
        "out_0": "after_0",
        "out_1": "after_1",
    }
    if chained and not is_keras3(keras):  # no shapes to go by
        assert any("may be swapped" in note for note in recording.notes)
    else:
        assert (edges(graph)["after_0"], edges(graph)["after_1"]) == (["inner/first"], ["inner/second"])


def test_each_direction_has_its_own_states(keras):
    def both(name, **options):
        return keras.layers.Bidirectional(keras.layers.LSTM(2, name=f"{name}0", **options), name=name)

    x = keras.Input((3, 4), name="x")
    merged, *states = both("a", return_state=True)(x)
    outputs = [keras.layers.Dense(1, name="head")(merged), both("b")(x, initial_state=states)]
    found = edges(from_json(keras.Model(x, outputs).to_json()))
    assert (found["head"], found["a/merge"]) == (["a/merge"], ["a/forward_a0", "a/backward_a0"])
    assert found["b/backward_b0"] == ["x", "a/backward_a0:1", "a/backward_a0:2"]


def test_a_sequential_that_starts_with_a_model_of_two_inputs():
    keras = pytest.importorskip("keras", minversion="3")
    b, a = keras.Input((3,), name="b"), keras.Input((3,), name="a")
    first = keras.Model([b, a], keras.layers.Subtract(name="minus")([b, a]), name="first")
    found = edges(from_json(keras.Sequential([first, keras.layers.Dense(1, name="fc")]).to_json()))
    assert found == {"b": [], "a": [], "first/minus": ["b", "a"], "fc": ["first/minus"]}


@both_files
def test_slashes_in_names_group(tmp_path, name):
    keras = pytest.importorskip("tf_keras")
    layers = [keras.layers.Dense(2, name="block/fc"), keras.layers.Dense(3, name="fc")]
    layers += [keras.layers.Dense(6, name="block/fc/next"), keras.layers.Normalization(mean=0, variance=1)]
    inner = keras.Sequential([keras.Input((4,)), *layers], name="inner")
    model = side_by_side(keras, inner, keras.layers.Dense(5, name="top/fc"))
    variables = assert_counts(saved(model, tmp_path / name), model)
    units = {"inner/block/fc": [2], "inner/fc": [3], "inner/block/fc_next": [6], "top/fc": [5]}
    assert {path: variables[f"{path}/bias"]["shape"] for path in units} == units


def test_a_saved_models_moving_statistics_are_drawn_as_state(keras, tmp_path):
    if keras.backend.backend() != "tensorflow":
        pytest.skip("a SavedModel of another back end holds no layers")
    keras.Sequential([keras.Input((4,)), keras.layers.BatchNormalization()]).export(str(tmp_path))
    viewer = Viewer(analyze_original(open_source(tmp_path).select().load()))
    chips = {chip.text: chip.kind for box in viewer.view(ViewState(depth=9)).boxes for chip in box.chips}
    expected = {
        "gamma 4": "weight",
        "beta 4": "weight",
        "moving_mean 4": "state",
        "moving_variance 4": "state",
    }
    assert chips.items() >= expected.items()


LAST_LAYERS = [
    ((9, 8, 3), "Conv2D", {"filters": 2, "kernel_size": (3, 2), "data_format": "channels_first"}),
    ((9, 8, 3), "DepthwiseConv2D", {"kernel_size": 3, "strides": 2, "depth_multiplier": 2}),
    ((9, None, 3), "SeparableConv2D", {"filters": 5, "kernel_size": 2, "padding": "same"}),
    ((9, 8, 3), "MaxPooling2D", {"pool_size": 3, "strides": 2, "padding": "same"}),
    ((9, 8), "AveragePooling1D", {"pool_size": 2, "data_format": "channels_first"}),
    ((9, 8, 3), "GlobalMaxPooling2D", {"keepdims": True}),
    ((9, 8, 3), "GlobalAveragePooling2D", {"data_format": "channels_first"}),
    ((9, 8, 3), "Flatten", {}),
    ((9, 8), "Reshape", {"target_shape": (3, 24)}),
    ((9,), "Embedding", {"input_dim": 5, "output_dim": 4}),
    ((9, 8), "Dense", {"units": 2}),
    ((9, 8), "LSTM", {"units": 2}),
    ((None, 8), "GRU", {"units": 2, "return_sequences": True}),
    ((9, 8), "BatchNormalization", {}),
    ((9, 8), "SpatialDropout1D", {"rate": 0.5}),
    ((9, 8), "Add", {}),
    ((9, 8), "Concatenate", {}),
]


@pytest.mark.parametrize(("given", "kind", "options"), LAST_LAYERS, ids=[own[1] for own in LAST_LAYERS])
def test_an_output_has_the_shape_that_keras_gives_it(keras, tmp_path, given, kind, options):
    x, layer = keras.Input(given), getattr(keras.layers, kind)(**options)
    model = keras.Model(x, layer([x, x] if kind in ("Add", "Concatenate") else x))
    totals = tb_varhide.inspect(saved(model, tmp_path / "model.json")).to_json()["totals"]
    assert totals["output_shapes"] == [list(model.output.shape)]


def test_a_wrapped_layer_gets_no_shape_from_all_the_steps(keras, tmp_path):
    model = keras.Sequential([keras.Input((5, 4, 3)), keras.layers.TimeDistributed(keras.layers.Flatten())])
    assert (
        tb_varhide.inspect(saved(model, tmp_path / "model.json")).to_json()["totals"]["output_shapes"] is None
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"strides": 2}, {"strides": (2, 3), "padding": "same"}, {"dilation_rate": 2}],
    ids=str,
)
def test_a_convolution_before_a_pooling_has_its_shape_and_cost(keras, tmp_path, options):
    conv = keras.layers.Conv2D(4, (3, 2), name="conv", **options)
    model = keras.Sequential([keras.Input((11, 8, 3)), conv, keras.layers.MaxPooling2D()])
    model.save(str(tmp_path / "model.keras"))
    modules = tb_varhide.inspect(tmp_path / "model.keras").to_json()["modules"]
    (module,) = (module for module in modules if module["name"] == "conv")
    shape = list(conv.output.shape)
    assert module["output_shapes"] == [shape]
    assert module["flops"] == 2 * math.prod(shape[1:]) * 3 * 2 * 3
