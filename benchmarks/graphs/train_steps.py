"""Real train steps with shared variables, as TensorFlow builds them.

Each function imports TensorFlow itself, so that the other graphs are made without waiting for it.
"""

from __future__ import annotations

from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef

_BATCH = 8
_UNITS = 64


def unrolled_lstm(steps: int) -> GraphDef:
    """Two layers in graph mode, trained by Adam. Each step re-enters the scope `rnn`."""
    import tensorflow as tf

    v1 = tf.compat.v1

    def advance(signal: Any, memory: Any, output: Any) -> tuple[Any, Any]:
        kernel = v1.get_variable("kernel", [2 * _UNITS, 4 * _UNITS])
        bias = v1.get_variable("bias", [4 * _UNITS])
        gates = tf.matmul(tf.concat([signal, output], axis=1), kernel) + bias
        admit, candidate, forget, emit = tf.split(gates, 4, axis=1)
        memory = tf.sigmoid(forget + 1.0) * memory + tf.sigmoid(admit) * tf.tanh(candidate)
        return memory, tf.sigmoid(emit) * tf.tanh(memory)

    graph = tf.Graph()
    with graph.as_default():
        sequence = v1.placeholder(tf.float32, [steps, _BATCH, _UNITS], name="inputs")
        blank = tf.zeros([_BATCH, _UNITS])
        states = dict.fromkeys(["layer0", "layer1"], (blank, blank))
        for signal in tf.unstack(sequence):
            with v1.variable_scope("rnn", reuse=v1.AUTO_REUSE, use_resource=True):
                for layer, state in states.items():
                    with v1.variable_scope(layer):
                        states[layer] = advance(signal, *state)
                    signal = states[layer][1]
        v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(signal), name="loss"))
    return _graph_def(graph)


def triplet_resnet() -> GraphDef:
    """One ResNet50 applied to three images under a triplet loss, trained by Adam."""
    import keras
    import tensorflow as tf

    encoder = keras.applications.ResNet50(include_top=False, weights=None, pooling="avg")
    adam = keras.optimizers.Adam()
    adam.build(encoder.trainable_variables)

    def step(*images: Any) -> Any:
        with tf.GradientTape() as tape:
            anchor, *others = (encoder(image, training=True) for image in images)
            near, far = (tf.reduce_sum(tf.square(anchor - other), axis=-1) for other in others)
            loss = tf.reduce_mean(tf.maximum(near - far + 0.2, 0.0))
        adam.apply(tape.gradient(loss, encoder.trainable_variables))
        return loss

    specs = [tf.TensorSpec([_BATCH, 224, 224, 3], name=name) for name in ("anchor", "positive", "negative")]
    return _graph_def(tf.function(step, autograph=False).get_concrete_function(*specs).graph)


def _graph_def(graph: Any) -> GraphDef:
    return GraphDef.FromString(graph.as_graph_def().SerializeToString())
