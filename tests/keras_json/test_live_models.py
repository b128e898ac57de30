"""One feature of Keras's notation at a time, from models that Keras itself serializes."""

import json

import pytest
import tensorflow as tf

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files import from_archive, from_json, from_metadata, is_metadata
from tb_varhide.model.recording import read_recording
from tb_varhide.model.stored import LAYER_ATTR


def edges(graph):
    return {node.name: list(node.input) for node in graph.graph_def.node}


def first_calls(graph):
    nodes = graph.graph_def.node
    return {node.name: node.attr[LAYER_ATTR].s.decode() for node in nodes if LAYER_ATTR in node.attr}


def attrs(graph, name):
    return next(node.attr for node in graph.graph_def.node if node.name == name)


def shapes(graph, name):
    return [[dim.size for dim in shape.dim] for shape in attrs(graph, name)["_output_shapes"].list.shape]


def archived(model, folder):
    model.save(str(folder / "model.keras"))
    return from_archive((folder / "model.keras").read_bytes())


def tower(keras, name, layer):
    x = keras.Input((3,), name=f"{name}_input")
    return keras.Model(x, layer(x), name=name)


def two_towers(keras, left, right):
    x = keras.Input((3,), name="x")
    return keras.Model(x, tower(keras, "right", right)(tower(keras, "left", left)(x)))


def test_a_second_call_leaves_a_siblings_name_alone(keras):
    x, reused = keras.Input((3,), name="x"), keras.layers.Dense(3, name="dense")
    graph = from_json(keras.Model(x, keras.layers.Dense(3, name="dense_1")(reused(reused(x)))).to_json())
    assert graph.kind == "layers"
    assert edges(graph) == {"x": [], "dense": ["x"], "dense_2": ["dense"], "dense_1": ["dense_2"]}
    assert first_calls(graph) == {"dense": "dense", "dense_2": "dense", "dense_1": "dense_1"}


def test_each_call_of_a_nested_model_is_a_scope(keras):
    encoder = keras.Sequential([keras.layers.Dense(3, name="dense")], name="encoder")
    x = keras.Input((3,), name="x")
    graph = from_json(keras.Model(x, encoder(encoder(x))).to_json())
    assert edges(graph) == {"x": [], "encoder/dense": ["x"], "encoder_1/dense": ["encoder/dense"]}
    assert set(first_calls(graph).values()) == {"encoder/dense"}
    assert read_recording(graph.graph_def).modules[0].class_name == "Sequential"


def test_tensors_in_keyword_arguments_and_several_outputs(keras):
    x, y = keras.Input((5, 3), name="x"), keras.Input((5, 3), name="y")
    _, h, c = keras.layers.LSTM(3, return_state=True, name="encoder")(x)
    decoded = keras.layers.LSTM(3, return_sequences=True, name="decoder")(y, initial_state=[h, c])
    out = keras.layers.MultiHeadAttention(1, 2, name="attention")(decoded, value=x)
    found = edges(from_json(keras.Model([x, y], out).to_json()))
    assert found["decoder"] == ["y", "encoder:1", "encoder:2"]
    assert found["attention"] == ["decoder", "x"]


def test_op_layers_keep_their_tensors_and_show_their_constants(keras):
    x = keras.Input((3,), name="x")
    model = keras.Model(x, 7.5 * x - x[:, :1])
    graph = from_json(model.to_json())
    scale, cut, subtract = (
        next(node for node in graph.graph_def.node if word in node.name.replace("_", ""))
        for word in ("multiply", "getitem", "subtract")
    )
    assert (scale.input, cut.input, subtract.input) == (["x"], ["x"], [scale.name, cut.name])
    assert json.loads(scale.attr["call_arguments"].s) == {"0": 7.5}


def test_a_mask_reaches_the_layers_of_a_nested_model():
    keras = pytest.importorskip("keras", minversion="3")
    ids = keras.Input((5,), dtype="int32", name="ids")
    steps = keras.Input((5, 3))
    reader = keras.Model(steps, keras.layers.LSTM(2, name="lstm")(steps), name="reader")
    embedded = keras.layers.Embedding(9, 3, name="embed")(ids)
    model = keras.Model(ids, reader(embedded, mask=keras.ops.not_equal(ids, 0)))
    graph = from_json(model.to_json())
    mask = next(node.name for node in graph.graph_def.node if node.op == "NotEqual")
    assert edges(graph)["reader/lstm"] == ["embed", mask]


def test_a_dict_feeds_a_list_of_inputs_by_name(keras):
    b, a = keras.Input((3,), name="b"), keras.Input((3,), name="a")
    inner = keras.Model([b, a], keras.layers.Subtract(name="minus")([b, a]), name="inner")
    x, y = keras.Input((3,), name="x"), keras.Input((3,), name="y")
    model = keras.Model([x, y], inner({"a": x, "b": y}))
    assert model([tf.zeros((1, 3)), tf.ones((1, 3))])[0, 0] == 1  # y - x
    assert edges(from_json(model.to_json()))["inner/minus"] == ["y", "x"]


def test_a_functional_subclass_that_hides_its_layers_is_one_box(keras):
    class Block(keras.Model):
        def __init__(self, units, name):
            x = keras.Input((units,))
            super().__init__(x, keras.layers.Dense(units)(x), name=name)

        def get_config(self):
            return {"units": 3, "name": self.name}

    x, block = keras.Input((3,), name="x"), Block(3, "block")
    graph = from_json(keras.Model(x, block(block(x))).to_json())
    assert edges(graph) == {"x": [], "block": ["x"], "block_1": ["block"]}


def test_a_subclassed_model_is_one_box_that_says_why(keras):
    class Net(keras.Model):
        def call(self, x):
            return x

    (node,) = from_json(Net().to_json()).graph_def.node
    assert node.op == "Net"
    assert b"log_model" in node.attr["note"].s


def test_config_is_readable_and_bytecode_is_left_out(keras):
    stack = [
        keras.Input((3,)),
        keras.layers.Dense(5, "relu", use_bias=False, dtype="mixed_float16", name="dense"),
        keras.layers.Dropout(0.1, name="dropout"),
        keras.layers.Lambda(lambda x: x * 2, name="double"),
    ]
    graph = from_json(keras.Sequential(stack).to_json())
    dense = attrs(graph, "dense")
    assert (dense["units"].i, dense["activation"].s, dense["dtype"].s) == (5, b"relu", b"mixed_float16")
    assert dense["use_bias"].WhichOneof("value") == "b"
    assert json.loads(dense["kernel_initializer"].s)["class_name"] == "GlorotUniform"
    assert attrs(graph, "dropout")["rate"].s == b"0.1"
    assert attrs(graph, "double")["function"].s == b"<compiled code>"


def test_shapes_of_one_call_are_not_claimed_for_another():
    keras = pytest.importorskip("tf_keras")  # a Keras 3 Sequential accepts only one shape
    stack = keras.Sequential([keras.layers.Dense(2, name="a"), keras.layers.Dense(1, name="b")], name="stack")
    short, long = keras.Input((4, 3), name="short"), keras.Input((9, 3), name="long")
    text = keras.Model([short, long], [stack(short), stack(long)]).to_json()
    graph = from_json(text)
    assert shapes(graph, "long") == [[-1, 9, 3]]
    assert shapes(graph, "stack/a") == [[-1, 4, 2]]
    assert shapes(graph, "stack_1/a") in ([], [[-1, 9, 2]])


def test_clones_are_never_taken_for_one_layer(keras, tmp_path):
    model = two_towers(keras, keras.layers.Dense(3, name="fc"), keras.layers.Dense(3, name="fc"))
    for graph in from_json(model.to_json()), archived(model, tmp_path):
        assert first_calls(graph) == {"left/fc": "left/fc", "right/fc": "right/fc"}
        assert attrs(graph, "right/fc")["same_name_and_config_as"].s == b"left/fc"


def test_an_archive_proves_that_two_models_hold_one_layer(keras, tmp_path):
    shared = keras.layers.Dense(3, name="fc")
    graph = archived(two_towers(keras, shared, shared), tmp_path)
    assert first_calls(graph) == {"left/fc": "left/fc", "right/fc": "left/fc"}


@pytest.mark.parametrize("shared", [True, False])
def test_metadata_tells_a_shared_layer_from_its_clone(tmp_path, shared):
    keras = pytest.importorskip("tf_keras")
    first = keras.layers.Dense(3, name="fc")
    second = first if shared else keras.layers.Dense(3, name="fc")
    x = keras.Input((3,), name="x")
    left, right = keras.Sequential([first], name="left"), keras.Sequential([second], name="right")
    keras.Model(x, right(left(x))).save(tmp_path, save_traces=False)
    data = (tmp_path / "keras_metadata.pb").read_bytes()

    assert is_metadata(data)
    graph = from_metadata(data)
    assert edges(graph) == {"x": [], "left/fc": ["x"], "right/fc": ["left/fc"]}
    assert first_calls(graph)["right/fc"] == ("left/fc" if shared else "right/fc")
    assert not is_metadata((tmp_path / "saved_model.pb").read_bytes())


def test_metadata_in_which_keras_overwrote_a_layers_calls_is_refused(tmp_path):
    keras = pytest.importorskip("tf_keras")
    shared, x = keras.layers.Dense(3, name="fc"), keras.Input((3,), name="x")
    keras.Model(x, tower(keras, "inner", shared)(shared(x))).save(tmp_path, save_traces=False)
    with pytest.raises(VarhideError, match=r"saved_model\.pb"):
        from_metadata((tmp_path / "keras_metadata.pb").read_bytes())
