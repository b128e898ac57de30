"""The Keras demo models. Every layer is named, so that a graph does not depend on what was built before."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import keras
import tensorflow as tf
from keras import layers

from demo_models.example import Example, Finding, Sharing
from demo_models.observe import count_calls
from tb_varhide.capture import model_graph
from tb_varhide.frameworks.keras.live.layer_json import layer_json

IMAGE = (8, 8, 3)


class Generator(layers.Layer):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.stack = [layers.Conv2D(3, 3, padding="same", name=f"conv_{index}") for index in range(6)]

    def build(self, input_shape: Any) -> None:
        for layer in self.stack:
            layer.build(input_shape)

    def call(self, x: Any) -> Any:
        for layer in self.stack:
            x = layer(x)
        return x


class Refiner(layers.Layer):  # type: ignore[misc]
    def build(self, input_shape: Any) -> None:
        self.generator = Generator("generator")

    def call(self, x: Any) -> Any:
        return self.generator(self.generator(x))


class TiedOutput(layers.Layer):  # type: ignore[misc]
    def __init__(self, embedding: Any, name: str) -> None:
        super().__init__(name=name)
        self.embedding = embedding

    def call(self, x: Any) -> Any:
        return tf.nn.softmax(tf.matmul(x, tf.transpose(self.embedding.embeddings)))

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "embedding": keras.layers.serialize(self.embedding)}


class Unrolled(layers.Layer):  # type: ignore[misc]
    def build(self, input_shape: Any) -> None:
        self.cell = layers.SimpleRNNCell(4, name="cell")

    def call(self, sequence: Any) -> Any:
        state = tf.zeros((tf.shape(sequence)[0], self.cell.units))
        for step in tf.unstack(sequence, axis=1):
            state, _ = self.cell(step, [state])
        return state


def sequential_shared() -> Example:
    """One 50-layer Sequential applied to two inputs."""
    block = _dense_stack("sequential", 2, [2] * 50)
    a, b = keras.Input((2,), name="input_a"), keras.Input((2,), name="input_b")
    return _functional([a, b], layers.Add(name="add")([block(a), block(b)]), {"model/sequential": block})


def generator_twice() -> Example:
    """A generator applied to its own output."""
    x, generator = keras.Input(IMAGE, name="image"), Generator("generator")
    return _functional(x, generator(generator(x)), {"model/generator": generator})


def generators_distinct() -> Example:
    """Two generators in a row, each with weights of its own."""
    x, first, second = keras.Input(IMAGE, name="image"), Generator("generator"), Generator("generator_1")
    modules = {"model/generator": first, "model/generator_1": second}
    return _functional(x, second(first(x)), modules)


def generator_subclassed() -> Example:
    """A subclassed layer that calls its generator twice."""
    x, refiner = keras.Input(IMAGE, name="image"), Refiner(name="refiner")
    refined = refiner(x)
    return _functional(x, refined, {"model/refiner/generator": refiner.generator})


def gan() -> Example:
    """A GAN's train step, in which the discriminator scores real and generated samples."""
    generator, discriminator = _dense_stack("generator", 2, [8, 4]), _dense_stack("discriminator", 4, [8, 1])
    optimizers = [keras.optimizers.SGD(momentum=0.9, name=f"{name}_sgd") for name in ("g", "d")]

    def train_step(noise: Any, real: Any) -> Any:
        with tf.GradientTape(persistent=True) as tape:
            real_score, fake_score = discriminator(real), discriminator(generator(noise))
            with tf.name_scope("loss"):
                losses = [-tf.reduce_mean(fake_score), tf.reduce_mean(fake_score - real_score)]
        for model, optimizer, loss in zip((generator, discriminator), optimizers, losses, strict=True):
            weights = model.trainable_weights
            optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return losses

    batch = (tf.ones((4, 2)), tf.ones((4, 4)))
    sharing = _observe({"generator": generator, "discriminator": discriminator}, lambda: train_step(*batch))
    return Example(model_graph(train_step, batch), sharing)


def tied_embeddings() -> Example:
    """A language model whose output layer borrows the embedding table, transposed."""
    ids, embedding = keras.Input((5,), dtype="int32", name="ids"), layers.Embedding(20, 4, name="embed")
    hidden, output = layers.Dense(4, "tanh", name="hidden"), TiedOutput(embedding, name="softmax")
    modules = {"model/embed": embedding, "model/hidden": hidden, "model/softmax": output}
    example = _functional(ids, output(hidden(embedding(ids))), modules)
    borrowed = {id(weight) for weight in output.weights} & {id(weight) for weight in embedding.weights}
    return replace(example, sharing=replace(example.sharing, shared_variables=len(borrowed)))


def unrolled_rnn() -> Example:
    """One recurrent cell applied at each of eight steps."""
    x, rnn = keras.Input((8, 3), name="sequence"), Unrolled(name="rnn")
    state = rnn(x)
    return _functional(x, state, {"model/rnn/cell": rnn.cell})


def forgotten_reuse() -> Example:
    """A bug: a siamese network that builds a new encoder for each input."""
    a, b = keras.Input((4,), name="left"), keras.Input((4,), name="right")
    encoders = [_dense_stack(name, 4, [8, 8, 2]) for name in ("encoder", "encoder_1")]
    distance = layers.Subtract(name="distance")([encoders[0](a), encoders[1](b)])
    modules = {f"model/{encoder.name}": encoder for encoder in encoders}
    return _functional([a, b], distance, modules, finding="look-alike")


def does_not_train() -> Example:
    """Two bugs in a step: a stray cut behind the encoder, and an adapter that the optimizer never got."""
    encoder, head = _dense_stack("encoder", 4, [8, 8]), _dense_stack("head", 8, [1])
    adapter, optimizer = _dense_stack("adapter", 8, [2, 8]), keras.optimizers.SGD(name="sgd")

    def train_step(features: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            encoded = tf.stop_gradient(encoder(features))
            prediction = head(encoded + adapter(encoded))
            with tf.name_scope("loss"):
                loss = tf.reduce_mean((prediction - labels) ** 2)
        weights = encoder.trainable_weights + head.trainable_weights
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return loss

    batch = (tf.ones((4, 4)), tf.ones((4, 1)))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gradients do not exist")
        sharing = _observe({"encoder": encoder, "adapter": adapter, "head": head}, lambda: train_step(*batch))
        return Example(model_graph(train_step, batch), replace(sharing, finding="does-not-train"))


def mlp() -> Example:
    """A plain stack of equal layers: nothing is shared, and nothing is wrong."""
    stack = [layers.Dense(8, "relu", name=name) for name in ("dense", "dense_1", "dense_2", "dense_3")]
    x = features = keras.Input((8,), name="features")
    for layer in stack:
        x = layer(x)
    return _functional(features, x, {f"model/{layer.name}": layer for layer in stack})


def round_trip() -> Example:
    """G -> F -> G. Folding the two calls of G would draw a loop that the model does not have."""
    x, g, f = keras.Input((4,), name="x"), _dense_stack("G", 4, [8, 3]), _dense_stack("F", 3, [4])
    example = _functional(x, g(f(g(x))), {"model/G": g, "model/F": f})
    return replace(example, sharing=replace(example.sharing, apart=("model/G", "model/F", "model/G_1")))


def _dense_stack(name: str, features: int, widths: list[int]) -> Any:
    stack = [layers.Dense(width, name=f"dense_{index}") for index, width in enumerate(widths)]
    return keras.Sequential([keras.Input((features,), name=f"{name}_input"), *stack], name=name)


def _functional(
    inputs: Any, outputs: Any, modules: Mapping[str, Any], finding: Finding | None = None
) -> Example:
    model = keras.Model(inputs, outputs, name="model")
    zeros = tf.nest.map_structure(lambda tensor: tf.zeros((1, *tensor.shape[1:]), tensor.dtype), inputs)
    sharing = replace(_observe(modules, lambda: model(zeros)), finding=finding)
    return Example(model_graph(model), sharing, layer_json(model))


def _observe(modules: Mapping[str, Any], run: Callable[[], object]) -> Sharing:
    """`modules` are the layers that hold all the model's weights, by scope."""
    counts = count_calls(list(modules.values()), run)
    reused = {scope: layer for scope, layer in modules.items() if counts[layer] > 1}
    return Sharing(
        shared_variables=sum(len(layer.weights) for layer in reused.values()),
        calls={scope: counts[layer] for scope, layer in reused.items()},
        apart=tuple(scope for scope in modules if scope not in reused),
    )
