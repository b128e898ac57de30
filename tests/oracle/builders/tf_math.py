"""What graph mode and a traced step write alike."""

from functools import partial

import tensorflow as tf

from tests.oracle.description import BATCH, WIDTH, Tokens
from tests.oracle.truth import copied


def spec(value):
    return tf.TensorSpec([BATCH], tf.int32) if isinstance(value, Tokens) else tf.TensorSpec([BATCH, WIDTH])


class TfOperations:
    def loop(self, network, x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, network(x)), (0, x))[1]

    def choice(self, network, other, x):
        return tf.cond(tf.reduce_mean(x) > 0, lambda: network(x), lambda: other(x) if other else x)

    def noise(self):
        return tf.random.normal([BATCH, WIDTH])

    def detached(self, x):
        return tf.stop_gradient(x)

    def slope(self, network, x):
        return tf.gradients(network(x), x)[0]


_REDUCTIONS = {
    "square": lambda y: tf.reduce_mean(tf.square(y)),
    "abs": lambda y: tf.reduce_sum(tf.abs(y)),
    "entropy": lambda y: tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits([0] * BATCH, y)),
    "max": tf.reduce_max,
}


def loss_of(objective, tensors, weights, clock):
    first, *others = (_REDUCTIONS[objective.reduction](tensors[term]) for term in objective.terms)
    loss = sum(others, first)
    if clock is not None:
        loss *= tf.minimum(1.0, tf.cast(clock, tf.float32) / 100)
    if objective.optimizer.penalty == "each":
        return loss + 0.01 * tf.add_n([tf.reduce_sum(tf.square(weight)) for weight in weights])
    if objective.optimizer.penalty == "joint":
        return loss + 0.01 * tf.norm(tf.concat([tf.reshape(weight, [-1]) for weight in weights], 0))
    return loss


def clipped(optimizer, gradients):
    return tf.clip_by_global_norm(gradients, 1.0)[0] if optimizer.clips_gradients else gradients


def averaged(towers):
    """One list of gradients from those of several losses, not all of which reach every weight."""
    reached = ([tf.convert_to_tensor(g) for g in some if g is not None] for some in zip(*towers, strict=True))
    return [tf.reduce_mean(tf.stack(some), 0) for some in reached]


def step_by_hand(weights, gradients, velocities, rate):
    writes = []
    for weight, gradient, velocity in zip(weights, gradients, velocities, strict=True):
        faster = 0.9 * velocity + tf.convert_to_tensor(gradient)
        writes += [velocity.assign(faster), weight.assign_sub(rate * faster)]
    return writes


def clip_weights(weights):
    return [weight.assign(tf.clip_by_value(weight, -1.0, 1.0)) for weight in weights]


def follow(program, variables):
    def update(follower):
        pairs, rate = (map(variables.get, pair) for pair in copied(program, follower)), follower.rate
        writes = [
            target.assign(new if rate == 1 else rate * new + (1 - rate) * target) for new, target in pairs
        ]
        with tf.control_dependencies(writes):
            return tf.constant(True)

    for follower in program.followers:
        if follower.is_occasional:
            tf.cond(tf.random.uniform([]) < 0.1, partial(update, follower), lambda: tf.constant(False))
        else:
            update(follower)
