"""A plan as a Keras model: Functional or subclassed with Keras's own step, or with a `train_step`."""

import importlib
from types import SimpleNamespace

import numpy as np

from tests.oracle.training.plans import BATCH, WIDTH
from tests.oracle.training.wiring import forward

HOLDERS = ("optimizer", "second_optimizer")


def backend_of(keras):
    return keras.backend.backend()


def _ops(keras):
    if hasattr(keras, "ops"):
        return keras.ops
    tf = importlib.import_module("tensorflow")
    names = "stop_gradient", "cast", "sigmoid", "zeros_like", "argmax"
    return SimpleNamespace(mean=tf.reduce_mean, **{name: getattr(tf, name) for name in names})


def make_block(keras, kind, name):
    layers, ops = keras.layers, _ops(keras)

    class Gain(layers.Layer):
        def build(self, shape):
            self.gain = self.add_weight(
                name="gain", shape=[WIDTH], initializer=keras.initializers.RandomUniform(0.5, 1.5)
            )

        def call(self, x):
            return x * self.gain

    class Table(layers.Layer):
        def __init__(self, **options):
            super().__init__(**options)
            self.rows = layers.Embedding(WIDTH, WIDTH, name=f"{name}_rows")

        def call(self, x):
            return x + self.rows(ops.argmax(x, 1))

    def stack(*parts):
        return keras.Sequential([keras.Input([WIDTH]), *parts], name=name)

    first, second = {"name": f"{name}_a"}, {"name": f"{name}_b"}
    column = layers.Reshape([WIDTH, 1])
    block = {
        "dense": lambda: layers.Dense(WIDTH, name=name),
        "mlp": lambda: stack(
            layers.Dense(5, "tanh", **first), layers.Dropout(0.1), layers.Dense(WIDTH, **second)
        ),
        "layer_norm": lambda: stack(layers.LayerNormalization(**first), layers.Dense(WIDTH, **second)),
        "batch_norm": lambda: stack(
            layers.Dense(WIDTH, "tanh", **first), layers.BatchNormalization(**second)
        ),
        "gain": lambda: Gain(name=name),
        "table": lambda: Table(name=name),
        "conv": lambda: stack(
            column, layers.Conv1D(1, 3, padding="same", activation="tanh", **first), layers.Flatten()
        ),
        "recurrent": lambda: stack(column, layers.SimpleRNN(WIDTH, **first)),
    }[kind]()
    block(np.zeros((BATCH, WIDTH), "float32"))
    for weight in parameters_of(block):  # zeros and ones may happen to be left unmoved
        weight.assign(weight.numpy() + np.random.normal(0, 0.1, weight.shape).astype("float32"))
    return block


def parameters_of(block):
    """Its weights, without the statistics."""
    return [weight for weight in block.weights if "moving_" not in weight.name]


def _forward(keras, plan, blocks, x):
    ops = _ops(keras)
    words = SimpleNamespace(
        stop=ops.stop_gradient,
        without_gradient=lambda run, x: ops.stop_gradient(run(x)),
        positive=lambda tensor: ops.cast(tensor > 0, "float32"),
        log=lambda tensor: None,
        mean=ops.mean,
        sigmoid=ops.sigmoid,
        zeros_like=ops.zeros_like,
    )
    return forward(plan, blocks, x, words)


def functional(keras, plan, blocks):
    x = keras.Input([WIDTH])
    prediction, terms = _forward(keras, plan, blocks, x)
    return keras.Model(x, sum(terms, prediction), name="net")


def subclassed(keras, plan, blocks, train_step=None):
    class Net(keras.Model):
        def call(self, x):
            prediction, terms = _forward(keras, plan, {name: getattr(self, name) for name in blocks}, x)
            for term in terms:
                self.add_loss(term)
            return prediction

    if train_step:
        Net.train_step = train_step
    model = Net(name="net")
    for name, block in blocks.items():
        setattr(model, name, block)
    model(np.zeros((BATCH, WIDTH), "float32"))
    return model


def own_step(keras, given, averaged):
    """`given()` are each stepping optimizer's weights, by its holder. `averaged` are (target, source)."""

    def average():
        for target, source in averaged:
            target.assign(0.9 * target + 0.1 * source)

    def on_tensorflow(self, data):
        x, y = data
        with importlib.import_module("tensorflow").GradientTape() as tape:
            loss = self.compute_loss(x, y, self(x, training=True))
        lists = given()
        for holder, gradients in tape.gradient(loss, lists).items():
            if any(gradient is not None for gradient in gradients):
                getattr(self, holder).apply_gradients(zip(gradients, lists[holder], strict=True))
        average()
        return {"loss": loss}

    def on_torch(self, data):
        x, y = data
        self.zero_grad()
        loss = self.compute_loss(x, y, self(x, training=True))
        loss.backward()
        with importlib.import_module("torch").no_grad():
            for holder, weights in given().items():
                gradients = [weight.value.grad for weight in weights]
                if any(gradient is not None for gradient in gradients):
                    getattr(self, holder).apply(gradients, weights)
            average()
        return {"loss": loss.detach()}

    def on_jax(self, state, data):
        trainable, others, slots, metrics = state
        derivative = importlib.import_module("jax").value_and_grad(
            self.compute_loss_and_updates, has_aux=True
        )
        (loss, (_, _, others, metrics)), gradients = derivative(
            trainable, others, metrics, *data, None, True, slots
        )
        keys = [list(map(id, group)) for group in (self.trainable_variables, self.non_trainable_variables)]
        values = dict(zip(keys[0] + keys[1], [*trainable, *others], strict=True))
        slopes = dict(zip(keys[0], gradients, strict=True))
        for weights in given().values():
            own = list(map(id, weights))
            new, slots = self.optimizer.stateless_apply(
                slots, [slopes[k] for k in own], [values[k] for k in own]
            )
            values.update(zip(own, new, strict=True))
        for target, source in averaged:
            values[id(target)] = 0.9 * values[id(target)] + 0.1 * values[id(source)]
        return {"loss": loss}, (*([values[key] for key in group] for group in keys), slots, metrics)

    return {"tensorflow": on_tensorflow, "torch": on_torch, "jax": on_jax}[backend_of(keras)]
