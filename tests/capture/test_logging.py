import warnings

import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import tb_varhide
from demo_models.random_keras import random_model
from tb_varhide.capture import GraphLogger, log_model, model_graph
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files import from_json
from tb_varhide.model.facts import attached_facts, decode_facts
from tb_varhide.model.recording import CUT_ATTR, Cut
from tb_varhide.model.stored import LAYER_ATTR

IDS = np.arange(24, dtype="int32").reshape(8, 3) % 5
TARGETS = np.ones((8, 2), "float32")


def logged(logdir):
    """The op graph and the layer graph as TensorBoard finds them; None for one that is missing."""
    events = EventAccumulator(str(logdir)).Reload()
    layers = None
    if "keras" in events.Tags()["tensors"]:
        assert events.SummaryMetadata("keras").plugin_data.plugin_name == "graph_keras_model"
        layers = from_json(events.Tensors("keras")[0].tensor_proto.string_val[0])
    return events.Graph() if events.Tags()["graph"] else None, layers


def stack(keras):
    layers = keras.layers
    return [layers.Embedding(5, 2), layers.GlobalAveragePooling1D(), layers.Dropout(0.5), layers.Dense(2)]


def functional(keras):
    x = ids = keras.Input((3,), dtype="int32")
    for layer in stack(keras):
        x = layer(x)
    return keras.Model(ids, x)


def sequential(keras):
    return keras.Sequential(stack(keras))


def subclassed(keras):
    class Net(keras.Model):
        def __init__(self):
            super().__init__()
            self.body = sequential(keras)

        def call(self, ids, training=None):
            return self.body(ids, training=training)

    return Net()


def fit(model, *callbacks):
    model.compile("sgd", "mse")
    return model.fit(IDS, TARGETS, batch_size=4, verbose=0, callbacks=list(callbacks))


@pytest.mark.parametrize("build", [functional, sequential, subclassed])
def test_fit_logs_the_graphs_and_trains_exactly_as_without(keras, build, tmp_path):
    def trained(*callbacks):
        keras.utils.set_random_seed(0)
        model = build(keras)
        fit(model, *callbacks)
        return model

    model = trained(GraphLogger(tmp_path))
    np.testing.assert_equal(model.get_weights(), trained().get_weights())
    assert "tb_varhide" not in type(model.train_function).__module__

    ops, layers = logged(tmp_path)
    shapes = [facts.shape for facts in attached_facts(ops).values() if facts.kind == "weight"]
    assert sorted(shapes) == sorted(tuple(weight.shape) for weight in model.weights)
    if build is not sequential:  # which makes up an Input of its own
        assert ops.node[0].attr["dtype"].type == tf.int32.as_datatype_enum
    assert (layers is None) == (build is subclassed)


def test_a_model_without_call_logs_its_train_step(keras, tmp_path):
    class Trainer(keras.Model):
        def __init__(self):
            super().__init__()
            self.body = functional(keras)

        def train_step(self, data):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((self.body(data[0]) - data[1]) ** 2)
            weights = self.body.trainable_weights
            self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
            return {"loss": loss}

    fit(Trainer(), GraphLogger(tmp_path))
    ops, _ = logged(tmp_path)
    assert any(node.name.startswith("gradient_tape/") for node in ops.node)


def test_a_failure_to_log_is_a_warning_and_training_goes_on(keras, tmp_path):
    blocked = tmp_path / "file"
    blocked.touch()
    with pytest.warns(UserWarning, match="GraphLogger: cannot write"):
        assert fit(functional(keras), GraphLogger(blocked / "logs")).history["loss"]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="GraphLogger")
        assert fit(functional(keras), GraphLogger(blocked / "logs")).history["loss"]


def test_the_layer_graph_is_logged_even_if_tracing_fails(keras, tmp_path):
    with pytest.raises(VarhideError, match="cannot trace"):
        log_model(functional(keras), tmp_path, [IDS, IDS])
    ops, layers = logged(tmp_path)
    assert ops is None
    assert "Embedding" in {node.op for node in layers.graph_def.node}


def test_the_op_graph_is_logged_even_if_the_model_has_no_json(keras, tmp_path):
    class Opaque(keras.layers.Activation):
        def get_config(self):
            raise NotImplementedError

    with pytest.warns(UserWarning, match="no layer graph"):
        log_model(keras.Sequential([keras.Input((3,)), Opaque("tanh")]), tmp_path)
    ops, layers = logged(tmp_path)
    assert layers is None
    assert "Tanh" in {node.op for node in ops.node}


@pytest.mark.parametrize("seed", range(100, 105))
def test_the_logged_layer_graph_knows_layers_that_several_models_hold(keras, seed, tmp_path):
    sample = random_model(keras, seed)
    log_model(sample.model, tmp_path)
    calls = {}
    for node in logged(tmp_path)[1].graph_def.node:
        if node.op != "InputLayer":
            calls.setdefault(node.attr[LAYER_ATTR].s, []).append(node.attr["name"].s.decode())
    assert sorted(calls.values()) == sorted([layer.name] * n for layer, n in sample.call_counts.items())


def test_a_step_that_averages_a_whole_network_into_its_target(keras, tmp_path):
    def network(name):
        layers = [keras.Input([4]), keras.layers.Dense(3), keras.layers.BatchNormalization()]
        return keras.Sequential(layers, name=name)

    class Pair(keras.Model):
        def __init__(self):
            super().__init__(name="pair")
            self.online, self.target = network("online"), network("target")

        def train_step(self, x):
            with tf.GradientTape() as tape:
                gaps = [self.online(view, training=True) - self.target(view) for view in (x, -x)]
                loss = tf.reduce_mean(tf.square(gaps))
            weights = self.online.trainable_weights
            self.optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
            for online, target in zip(self.online.weights, self.target.weights, strict=True):
                target.assign(0.99 * target + 0.01 * online)
            return {"loss": loss}

    model = Pair()
    model.compile("sgd")
    model.fit(np.ones((4, 4), "float32"), verbose=0, callbacks=[GraphLogger(tmp_path)])
    report = tb_varhide.inspect(tmp_path).to_json()
    calls = {module["name"]: module["calls"] for module in report["modules"]}
    assert [calls[name] for name in ("pair", "pair/online", "pair/target")] == [1, 2, 2]
    assert (report["borrowings"], report["findings"]) == ([], [])
    assert "Assign" not in tb_varhide.draw(tmp_path).svg


def cuts_of(*subject):
    graph_def = model_graph(*subject).graph_def
    nodes = [*graph_def.node, *(node for body in graph_def.library.function for node in body.node_def)]
    return [decode_facts(node, CUT_ATTR, Cut).place for node in nodes if node.op == "StopGradient"]


def test_a_cut_has_its_line_also_in_a_branch_that_autograph_rewrote():
    def step(x):
        if tf.reduce_sum(x) > 0:
            x = tf.stop_gradient(x)
        return tf.stop_gradient(x)

    first = step.__code__.co_firstlineno
    assert cuts_of(step, TARGETS) == [f"test_logging.py:{first + 3}", f"test_logging.py:{first + 2}"]


def test_a_cut_that_keras_replays_has_no_line():
    keras = pytest.importorskip("keras", minversion="3.10")  # early releases take no symbolic tensor here
    x = keras.Input([2])
    assert cuts_of(keras.Model(x, keras.ops.stop_gradient(x))) == [None]
