"""A program's layers and networks in Keras 2 or 3, on any back end."""

import importlib
from functools import cache
from types import SimpleNamespace

from tests.oracle.description import WIDTH, Layer, Var


def keras_2():
    """`tf_keras`, or `keras` itself where that is old enough."""
    keras = importlib.import_module("keras")
    return importlib.import_module("tf_keras") if hasattr(keras, "ops") else keras


def operations(keras):
    if hasattr(keras, "ops"):
        return keras.ops
    import tensorflow as tf

    same = {name: getattr(tf, name) for name in ("matmul", "transpose", "sigmoid", "sqrt", "square", "split")}
    return SimpleNamespace(
        **same, sum=tf.reduce_sum, mean=tf.reduce_mean, cond=tf.cond, while_loop=tf.while_loop
    )


@cache
def classes(keras):
    """What users subclass. Files can hold these, and need not load them again."""
    ops = operations(keras)

    class Custom(keras.layers.Layer):
        def __init__(self, layer, source, **settings):
            super().__init__(**settings)
            self.described, self.source = (lambda: layer), source

        def build(self, shape):
            layer = self.described()
            for _, role in layer.variables:
                weight = self.add_weight(
                    name=role, shape=layer.shape(role), initializer="ones", trainable=role != "u"
                )
                setattr(self, role, weight)
            self.built = True

        def call(self, x):
            return keras.activations.get(self.described().activation)(self.product(x) + self.bias)

        def compute_output_shape(self, shape):
            return shape[0], self.described().outputs

        def get_config(self):
            return {"name": self.name, "trainable": self.trainable}

    class Normed(Custom):
        def product(self, x):
            return ops.matmul(x, self.gain * self.kernel / ops.sqrt(ops.sum(ops.square(self.kernel), 0)))

    class Spectral(Custom):
        def call(self, x, training=None):
            image = ops.matmul(ops.matmul(self.u, ops.transpose(self.kernel)), self.kernel)
            norm = ops.sqrt(ops.sum(ops.square(image)))
            if training and self.trainable:
                self.u.assign(image / norm)
            return ops.matmul(x, self.kernel / norm) + self.bias

    class Gated(Custom):
        def product(self, x):
            values, gates = ops.split(self.kernel, 2, 1)
            return ops.matmul(x, values) * ops.sigmoid(ops.matmul(x, gates))

    class Tied(Custom):
        def product(self, x):
            return ops.matmul(x, ops.transpose(self.source()))

    class Chain(keras.Model):
        def __init__(self, parts, name):
            super().__init__(name=name)
            self.parts = parts

        def build(self, shape):
            self.built = True

        def call(self, x, training=None):
            for part in self.parts:
                x = part(x, training=training)
            return x

        def compute_output_shape(self, shape):
            return shape[0], WIDTH

        def get_config(self):
            return {"name": self.name}

    return {"normed": Normed, "spectral": Spectral, "gated": Gated, "tied": Tied, "chain": Chain}


class Networks:
    def __init__(self, keras, program, **dense_settings):
        keras.backend.clear_session(**({"free_memory": False} if hasattr(keras, "ops") else {}))
        self.keras, self.program, self._dense_settings = keras, program, dense_settings
        self.built, self.variables = {}, {}
        for part in program.called:
            self._built(part.key)

    def _built(self, key):
        if key not in self.built:
            part = self.program.parts[key]
            self.built[key] = self._layer(part) if isinstance(part, Layer) else self._network(part)
        return self.built[key]

    def input_of(self, key):
        first = self.program.layers_of(key)[0]
        return (
            self.keras.Input([], dtype="int32")
            if first.kind == "embedding"
            else self.keras.Input([first.inputs])
        )

    def _layer(self, layer):
        layers, settings = (
            self.keras.layers,
            {"name": self.program.name(layer.key), "trainable": not layer.frozen},
        )
        if layer.kind == "dense":
            built = layers.Dense(
                layer.outputs, layer.activation, kernel_initializer="ones", **self._dense_settings, **settings
            )
        elif layer.kind == "embedding":
            built = layers.Embedding(layer.inputs, layer.outputs, embeddings_initializer="ones", **settings)
        elif layer.kind == "dropout":
            built = layers.Dropout(0.5, **settings)
        elif layer.kind == "layer_norm":
            built = layers.LayerNormalization(**settings)
        elif layer.kind == "batch_norm":
            built = layers.BatchNormalization(**settings)
        else:
            source = layer.source and (lambda: self.variables[self.program.parts[layer.source].matrix])
            built = classes(self.keras)[layer.kind](layer, source, **settings)
        built(self.input_of(layer.key))
        self.variables |= {Var(layer.key, var.role): getattr(built, var.role) for var in layer.variables}
        return built

    def _network(self, network):
        name, parts = self.program.name(network.key), [self._built(key) for key in network.parts]
        x = start = self.input_of(network.key)
        if network.idiom == 0:
            return self.keras.Sequential([start, *parts], name=name)
        if network.idiom == 1:
            for part in parts:
                x = part(x)
            return self.keras.Model(start, x, name=name)
        return classes(self.keras)["chain"](parts, name)
