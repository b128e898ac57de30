"""The Keras models of the gallery. A function that trains is given with example inputs."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf
from keras import layers

Step = tuple[Any, tuple[Any, ...]]


class Block(layers.Layer):  # type: ignore[misc]
    def __init__(self, name: str) -> None:
        super().__init__(name=name)
        self.attention = layers.MultiHeadAttention(4, 64, name="attention")
        self.mlp = keras.Sequential([layers.Dense(1024, "gelu"), layers.Dense(256)], name="mlp")

    def call(self, x: Any) -> Any:
        x = x + self.attention(x, x)
        return x + self.mlp(x)


def transformer(*, shared: bool) -> Any:
    blocks = [Block("block")] * 12 if shared else [Block(f"block_{number}") for number in range(12)]
    tokens = keras.Input([128], dtype="int32", name="tokens")
    x = layers.Embedding(30_000, 256, name="embedding")(tokens)
    for block in blocks:
        x = block(x)
    return keras.Model(tokens, layers.Dense(30_000, name="head")(x), name="albert" if shared else "gpt")


def resnet50() -> Any:
    return keras.applications.ResNet50(weights=None)


def inception() -> Any:
    return keras.applications.InceptionV3(weights=None)


def unet() -> Any:
    def convolve(x: Any, filters: int) -> Any:
        for _ in range(2):
            x = layers.ReLU()(layers.Conv2D(filters, 3, padding="same")(x))
        return x

    x = image = keras.Input([128, 128, 3], name="image")
    skips = []
    for filters in (32, 64, 128):
        skips.append(convolve(x, filters))
        x = layers.MaxPooling2D()(skips[-1])
    x = convolve(x, 256)
    for filters in (128, 64, 32):
        x = convolve(layers.Concatenate()([layers.Conv2DTranspose(filters, 2, 2)(x), skips.pop()]), filters)
    return keras.Model(image, layers.Conv2D(1, 1)(x), name="unet")


def fine_tuning() -> Any:
    base = keras.applications.VGG16(weights=None, include_top=False, input_shape=(160, 160, 3))
    for layer in base.layers[:-2]:
        layer.trainable = False
    head = [layers.GlobalAveragePooling2D(name="pool"), layers.Dense(5, name="head")]
    return keras.Sequential([keras.Input([160, 160, 3], name="image"), base, *head], name="classifier")


def gan() -> Step:
    generator, discriminator = _mlp("generator", 64, 256, 784), _mlp("discriminator", 784, 256, 1)
    optimizers = [_adam(f"{model.name}_adam", model) for model in (generator, discriminator)]

    def train(noise: Any, images: Any) -> Any:
        with tf.GradientTape(persistent=True) as tape:
            real, fake = discriminator(images), discriminator(generator(noise))
            losses = -tf.reduce_mean(fake), tf.reduce_mean(tf.nn.relu(1 - real) + tf.nn.relu(1 + fake))
        for model, optimizer, loss in zip((generator, discriminator), optimizers, losses, strict=True):
            optimizer.apply(tape.gradient(loss, model.trainable_weights))
        return {"generator_loss": losses[0], "discriminator_loss": losses[1]}

    return tf.function(train), (tf.zeros([32, 64]), tf.zeros([32, 784]))


def cyclegan() -> Step:
    def stage(layer: Any, x: Any) -> Any:
        return layers.ReLU()(layers.GroupNormalization(-1)(layer(x)))

    def generator(name: str) -> Any:
        x = image = keras.Input([64, 64, 3])
        for filters, size, stride in ((16, 7, 1), (32, 3, 2)):
            x = stage(layers.Conv2D(filters, size, stride, "same"), x)
        for _ in range(6):
            inner = layers.Conv2D(32, 3, padding="same")(stage(layers.Conv2D(32, 3, padding="same"), x))
            x = layers.Add()([x, layers.GroupNormalization(-1)(inner)])
        x = stage(layers.Conv2DTranspose(16, 3, 2, "same"), x)
        return keras.Model(image, layers.Conv2D(3, 7, padding="same", activation="tanh")(x), name=name)

    def critic(name: str) -> Any:
        stages = [layers.Conv2D(filters, 4, 2, "same", activation="leaky_relu") for filters in (16, 32)]
        return keras.Sequential([keras.Input([64, 64, 3]), *stages, layers.Conv2D(1, 4)], name=name)

    networks = [generator("to_zebra"), generator("to_horse"), critic("zebra_critic"), critic("horse_critic")]
    to_zebra, to_horse, zebra_critic, horse_critic = networks
    optimizers = [_adam(f"{network.name}_adam", network) for network in networks]

    def error(values: Any, target: Any) -> Any:
        return tf.reduce_mean(tf.square(values - target))

    def train(horses: Any, zebras: Any) -> Any:
        with tf.GradientTape(persistent=True) as tape:
            fake_zebras, fake_horses = to_zebra(horses), to_horse(zebras)
            cycle = error(to_horse(fake_zebras), horses) + error(to_zebra(fake_horses), zebras)
            fakes = zebra_critic(fake_zebras), horse_critic(fake_horses)
            reals = zebra_critic(zebras), horse_critic(horses)
            losses = [error(fake, 1.0) + 10 * cycle for fake in fakes]
            losses += [error(real, 1.0) + error(fake, 0.0) for real, fake in zip(reals, fakes, strict=True)]
        for network, optimizer, loss in zip(networks, optimizers, losses, strict=True):
            optimizer.apply(tape.gradient(loss, network.trainable_weights))
        return tf.add_n(losses)

    return tf.function(train), (tf.zeros([1, 64, 64, 3]),) * 2


def ddpg() -> Step:
    actor, target_actor = (_mlp(name, 8, 64, 2) for name in ("actor", "target_actor"))
    critic, target_critic = (_mlp(name, 10, 64, 1) for name in ("critic", "target_critic"))
    target_actor.trainable = target_critic.trainable = False
    actor_adam, critic_adam = _adam("actor_adam", actor), _adam("critic_adam", critic)

    def train(state: Any, action: Any, reward: Any, next_state: Any) -> Any:
        with tf.GradientTape(persistent=True) as tape:
            goal = reward + 0.99 * target_critic(tf.concat([next_state, target_actor(next_state)], 1))
            critic_loss = tf.reduce_mean(tf.square(critic(tf.concat([state, action], 1)) - goal))
            actor_loss = -tf.reduce_mean(critic(tf.concat([state, actor(state)], 1)))
        critic_adam.apply(tape.gradient(critic_loss, critic.trainable_weights))
        actor_adam.apply(tape.gradient(actor_loss, actor.trainable_weights))
        for target, online in ((target_actor, actor), (target_critic, critic)):
            for follower, weight in zip(target.weights, online.weights, strict=True):
                follower.assign(0.995 * follower + 0.005 * weight)
        return {"critic_loss": critic_loss, "actor_loss": actor_loss}

    return tf.function(train), tuple(map(tf.zeros, ([32, 8], [32, 2], [32, 1], [32, 8])))


def _mlp(name: str, inputs: int, hidden: int, outputs: int) -> Any:
    stages = [layers.Dense(hidden, "relu", name="hidden"), layers.Dense(outputs, name="out")]
    return keras.Sequential([keras.Input([inputs]), *stages], name=name)


def _adam(name: str, model: Any) -> Any:
    optimizer = keras.optimizers.Adam(name=name)
    optimizer.build(model.trainable_weights)
    return optimizer
