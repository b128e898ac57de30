"""A program's forward pass as one functional Keras model: live on any back end, and in files."""

import importlib

from tests.oracle.builders.keras_networks import Networks, keras_2, operations
from tests.oracle.description import WIDTH, Tokens
from tests.oracle.forward import forward, inputs_of
from tests.oracle.variants import for_inference
from tests.oracle.views import View, by_layer_name


def live(program, folder):
    program = for_inference(program)
    model = whole_model(Networks(importlib.import_module("keras"), program))
    yield View(
        "live model", program, (model,), by_layer_name(program), states_flags=True, states_modules=True
    )


def saved(program, folder):
    return _files(importlib.import_module("keras"), for_inference(program), folder)


def saved_by_keras_2(program, folder):
    return _files(keras_2(), for_inference(program), folder)


def _files(keras, program, folder):
    model = whole_model(Networks(keras, program))
    for path in folder / "model.keras", folder / "model.h5":
        try:
            model.save(str(path))
        except ValueError as error:
            if "name already exists" in str(error):  # HDF5 cannot hold two like-named weights of one layer
                continue
            raise
        yield View(
            path.suffix, program, (path,), by_layer_name(program), states_modules=True, may_be_blind=True
        )


def whole_model(networks):
    keras, program = networks.keras, networks.program
    inputs = {
        value: keras.Input([], dtype="int32") if isinstance(value, Tokens) else keras.Input([WIDTH])
        for value in inputs_of(program)
    }
    (phase,) = program.phases
    tensors = forward(phase, inputs, networks.built, _ControlFlow(keras))
    outputs = [tensors[term] for term in phase.objectives[0].terms]
    return keras.Model(list(inputs.values()), outputs, name="whole")


class _ControlFlow:
    """A functional model can loop and branch only within a layer."""

    def __init__(self, keras):
        ops = operations(keras)

        class Holder(keras.layers.Layer):
            def __init__(self, network, other=None):
                super().__init__()
                self.network, self.other = network, other

            def build(self, shape):
                self.built = True

            def compute_output_shape(self, shape):
                return shape

            def get_config(self):
                return {"name": self.name}

        class Repeat(Holder):
            def call(self, x):
                return ops.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, self.network(x)), (0, x))[1]

        class Choose(Holder):
            def call(self, x):
                return ops.cond(
                    ops.mean(x) > 0, lambda: self.network(x), lambda: self.other(x) if self.other else x
                )

        self.loop = lambda network, x: Repeat(network)(x)
        self.choice = lambda network, other, x: Choose(network, other)(x)
