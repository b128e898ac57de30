import threading
import warnings

import numpy as np
import pytest

import tb_varhide
from tb_varhide import GraphLogger
from tb_varhide.errors import FindingsWarning
from tb_varhide.sources import open_source
from tests.support.recordings import Stated

X = np.ones((8, 4), "float32")
NOISE = np.random.default_rng(0).normal(size=(8, 4)).astype("float32")


def distiller(keras, check=lambda: None):
    class Distiller(keras.Model):
        def __init__(self):
            super().__init__(name="distiller")
            self.student = keras.layers.Dense(4, name="student")
            self.teacher = keras.layers.Dense(4, name="teacher", trainable=False)
            self.teacher(X)

        def call(self, x):
            return self.student(x)

        def compute_loss(self, x, y, y_pred, sample_weight=None, training=True):
            check()
            return keras.losses.MeanSquaredError()(self.teacher(x), y_pred)

    model = Distiller()
    model.compile(keras.optimizers.SGD(name="descent"))
    return model


def fit(model, *callbacks, batch_size=4):
    model.fit(X, X, batch_size=batch_size, verbose=0, callbacks=list(callbacks))
    return model


def graphs(logdir):
    return [Stated(entry.load()) for entry in open_source(logdir).graphs(".") if entry.kind == "ops"]


def classifier(keras, **options):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    base = keras.Sequential([keras.Input([4]), layers.Dense(4), layers.BatchNormalization()], name="base")
    features = keras.Input([4], name="features")
    model = keras.Model(features, layers.Dense(4, name="head")(layers.Dropout(0.5)(base(features))))
    model.compile(keras.optimizers.SGD(name="descent"), "mse", **options)
    return model, base


def weights_in(logdir):
    """Without the statistics, which are weights while nothing writes them."""
    variables = tb_varhide.inspect(logdir).to_json()["variables"]
    return [item for item in variables if item["kind"] == "weight" and "moving" not in item["name"]]


@pytest.mark.parametrize("steps_per_execution", [1, 2, 3])
def test_a_plain_fit_says_what_it_updates(keras, steps_per_execution, tmp_path):
    if steps_per_execution > 1 and keras.backend.backend() != "jax":
        pytest.skip("only on JAX do the batches of one execution come in another form")

    def trained(*callbacks):
        model, _ = classifier(keras, steps_per_execution=steps_per_execution)
        x = NOISE[: 8 if steps_per_execution < 3 else 4]  # fewer batches than one execution takes
        model.fit(x, x, batch_size=2, epochs=2, verbose=0, callbacks=list(callbacks), shuffle=False)
        return model.get_weights()

    np.testing.assert_equal(trained(GraphLogger(tmp_path)), trained())
    assert [item["updated_by"] for item in weights_in(tmp_path)] == [["descent"]] * 6
    step, model = graphs(tmp_path)
    assert {"features", "y"} <= step.nodes.keys()
    assert [size.size for size in step.nodes["features"].attr["_output_shapes"].list.shape[0].dim][1:] == [4]
    assert (step.recording.has_step, model.recording.has_step) == (True, None)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("has_run", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("is_trainable", [False, True])
def test_flags_that_changed_after_compile(keras, is_trainable, has_run, tmp_path):
    def trained(*callbacks):
        model, base = classifier(keras)
        base.trainable = not is_trainable
        model.compile(keras.optimizers.SGD(name="descent"), "mse")
        if has_run:
            model.fit(NOISE, X, verbose=0, shuffle=False)
        base.trainable, before = is_trainable, base.layers[0].get_weights()[0]
        model.fit(NOISE, X, verbose=0, shuffle=False, callbacks=list(callbacks))
        assert base.trainable == base.layers[0].trainable == is_trainable
        return model.get_weights(), not np.array_equal(before, base.layers[0].get_weights()[0])

    try:
        unlogged, has_moved = trained()
    except ValueError:
        pytest.skip("on this back end, fit itself refuses")
    np.testing.assert_equal(trained(GraphLogger(tmp_path))[0], unlogged)
    of_base = [item for item in weights_in(tmp_path) if "base" in item["module"]]
    verdict = "trains" if has_moved else "no_optimizer" if is_trainable else "frozen"
    assert [(item["trainable"], item["training"]) for item in of_base] == [(is_trainable, verdict)] * 4
    assert len(tb_varhide.inspect(tmp_path).to_json()["findings"]) == (has_moved != is_trainable)
    notes = " ".join(graphs(tmp_path)[0].recording.notes)
    assert ("flags of base: compile again" in notes) == (has_moved != is_trainable)


def with_an_idle_layer(keras):
    model = distiller(keras)
    model.spare = keras.layers.Dense(1, name="spare")
    model.spare(X)
    return model


def test_findings_are_one_warning_for_a_whole_fit(keras, tmp_path):
    with pytest.warns(FindingsWarning, match="GraphLogger: 1 finding:\n.*spare") as caught:
        with_an_idle_layer(keras).fit(X, X, 4, epochs=2, verbose=0, callbacks=[GraphLogger(tmp_path)])
    assert [warning.category for warning in caught].count(FindingsWarning) == 1


def test_a_strict_logger_ends_the_fit_unless_the_finding_is_allowed(keras, tmp_path):
    model = with_an_idle_layer(keras)
    with pytest.raises(tb_varhide.VarhideError, match="spare"):
        fit(model, GraphLogger(tmp_path, strict=True))
    assert int(model.optimizer.iterations.numpy()) == 1
    assert graphs(tmp_path)[0].recording.has_step
    fit(model, GraphLogger(tmp_path, strict=True, allow="spare"))
    assert int(model.optimizer.iterations.numpy()) == 3


def test_a_rate_that_starts_at_zero_raises_no_alarm(keras, tmp_path):
    model = distiller(keras)
    model.compile(keras.optimizers.SGD(0.0))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", category=FindingsWarning)
        fit(model, GraphLogger(tmp_path))
    tb_varhide.assert_trains(tmp_path, "student")


def test_a_step_that_counts_in_python_is_not_counted_twice(keras, tmp_path):
    def counted(*callbacks):
        def count():
            model.steps += 1

        model = distiller(keras, count)
        model.steps = 0
        return fit(model, *callbacks).steps

    assert counted(GraphLogger(tmp_path)) == counted()


def test_what_another_thread_draws_during_a_trace_is_not_drawn_again(keras):
    drawn = []

    def prefetch():
        drawn.append(np.random.rand())

    class Waiting(keras.layers.Layer):
        def call(self, x):
            thread = threading.Thread(target=prefetch)
            thread.start()
            thread.join()
            return x + 1

    layer = Waiting()
    layer(X)
    tb_varhide.inspect(layer, X)
    prefetch()
    assert len(set(drawn)) == len(drawn) > 2


def test_a_model_with_a_train_step_and_no_call_stands_for_its_step(keras):
    class Trainer(keras.Model):
        def __init__(self):
            super().__init__(name="trainer")
            self.body, self.spare = classifier(keras)[0], keras.layers.Dense(1, name="spare")
            self.spare(X)

        def train_step(self, *state_and_data):
            *state, data = state_and_data
            logs = {"loss": self.body(data)}
            return (logs, *state) if state else logs

    model = Trainer()
    with pytest.raises(tb_varhide.VarhideError, match="no call; compile it first"):
        tb_varhide.inspect(model, X)
    model.compile()
    with pytest.raises(tb_varhide.VarhideError, match="no call; pass a batch"):
        tb_varhide.inspect(model)
    facts = tb_varhide.inspect(model, X).to_json()
    assert facts["totals"]["unique_parameters"] == model.body.count_params() + model.spare.count_params()
    unused = [name for item in facts["findings"] if item["kind"] == "unused" for name in item["variables"]]
    assert unused == ["spare/bias", "spare/kernel"]


@pytest.mark.parametrize("batch_size", [4, 8])
def test_a_run_opens_on_the_models_own_step_and_trains_as_without(keras, batch_size, tmp_path):
    def trained(*callbacks):
        keras.utils.set_random_seed(0)
        return fit(distiller(keras), *callbacks, batch_size=batch_size).get_weights()

    np.testing.assert_equal(trained(GraphLogger(tmp_path)), trained())
    step, model = graphs(tmp_path)
    assert (step.recording.mode, model.recording.mode) == ("training", "inference")
    assert (len(step.calls["distiller/teacher"]), len(model.calls["distiller/teacher"])) == (1, 0)
    assert [module.path for module in step.modules.values() if module.is_optimizer] == ["descent"]
    updated = {step.variables[name].module for name in step.reads("descent")}
    assert updated == {"distiller/student", "descent"}
    assert {facts.kind for facts in step.variables.values()} - {"metric"} == {"weight", "optimizer"}


def test_a_step_is_logged_after_an_earlier_fit_has_compiled_it(keras, tmp_path):
    fit(fit(distiller(keras)), GraphLogger(tmp_path))
    assert graphs(tmp_path)[0].calls["distiller/teacher"]


def test_a_step_that_cannot_be_traced_is_a_blind_spot(keras, tmp_path):
    def check():
        assert "call" not in vars(model), "not while it is watched"

    model = distiller(keras, check)
    with pytest.warns(UserWarning, match="GraphLogger: cannot trace train_step"):
        fit(model, GraphLogger(tmp_path))
    default = graphs(tmp_path)[0]
    (spot,) = default.recording.blind_spots
    assert "not while it is watched" in spot.reason
    assert default.calls["distiller/student"]


def test_callbacks_stay_asynchronous(keras, tmp_path):
    def is_asynchronous(*callbacks):
        return keras.callbacks.CallbackList(list(callbacks), model=distiller(keras))._async_train

    if not hasattr(keras.callbacks.CallbackList(), "_async_train"):
        pytest.skip("this Keras has no asynchronous callbacks")
    assert is_asynchronous(GraphLogger(tmp_path)) == is_asynchronous()
