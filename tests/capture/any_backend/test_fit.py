import numpy as np
import pytest

from tb_varhide import GraphLogger
from tb_varhide.sources import open_source
from tests.support.recordings import Stated

X = np.ones((8, 4), "float32")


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
