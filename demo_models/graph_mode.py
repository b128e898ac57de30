"""The demo models that share through TensorFlow 1's variable scopes."""

from __future__ import annotations

from collections import Counter
from typing import Any

import tensorflow as tf
from tensorboard.compat.proto.graph_pb2 import GraphDef

from demo_models.example import Example, Sharing
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.stored import ModelGraph, VariableFacts

v1 = tf.compat.v1


class _Requests:
    """A custom getter that counts how often each variable is asked for."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()

    def __call__(self, getter: Any, name: str, **options: Any) -> Any:
        self._counts[name] += 1
        return getter(name, **options)

    @property
    def shared(self) -> int:
        return sum(count > 1 for count in self._counts.values())


def main_module() -> Example:
    """Variables made in `main_module`, and used in `main_module_1` and `main_module_2`, as in Sonnet 1."""
    calls = 2
    with tf.Graph().as_default() as graph:
        with v1.variable_scope("main_module") as scope:
            w, b = v1.get_variable("w", [4, 4]), v1.get_variable("b", [4])
        x = v1.placeholder(tf.float32, [None, 4], name="x")
        for _ in range(calls):
            with v1.variable_scope(scope, reuse=True):
                x = tf.matmul(x, w) + b
        tf.identity(x, name="output")
        return Example(_with_facts(graph), Sharing(len(scope.global_variables()), {"main_module": calls}))


def towers() -> Example:
    """Four towers that train one set of weights on parts of a batch."""
    requests, gradients = _Requests(), []
    names = tuple(f"tower_{index}" for index in range(4))
    with tf.Graph().as_default() as graph:
        optimizer = v1.train.GradientDescentOptimizer(0.1)
        parts = tf.split(v1.placeholder(tf.float32, [None, 4], name="batch"), len(names))
        with v1.variable_scope("", reuse=v1.AUTO_REUSE, custom_getter=requests):
            for name, x in zip(names, parts, strict=True):
                with tf.name_scope(name):
                    loss = tf.reduce_mean(_dense("output", _dense("hidden", x, 8), 1), name="loss")
                    gradients.append(tf.gradients(loss, v1.trainable_variables()))
        with tf.name_scope("average"):
            means = [tf.add_n(list(each)) / len(names) for each in zip(*gradients, strict=True)]
        optimizer.apply_gradients(zip(means, v1.trainable_variables(), strict=True))
        return Example(_with_facts(graph), Sharing(requests.shared, apart=names))


def forgotten_variable() -> Example:
    """A bug: `tf.Variable` ignores `reuse`, so each call of the encoder has a scale of its own."""
    requests, codes = _Requests(), []
    with tf.Graph().as_default() as graph:
        for side in ("left", "right"):
            x = v1.placeholder(tf.float32, [None, 4], name=side)
            with v1.variable_scope("encoder", reuse=v1.AUTO_REUSE, custom_getter=requests):
                codes.append(_dense("hidden", x, 8) * tf.Variable(tf.ones([8]), name="scale"))
        tf.subtract(*codes, name="distance")
        sharing = Sharing(requests.shared, apart=("encoder", "encoder_1"), finding="partly-shared")
        return Example(_with_facts(graph), sharing)


def _dense(name: str, x: Any, width: int) -> Any:
    with v1.variable_scope(name):
        kernel = v1.get_variable("kernel", [x.shape[-1], width])
        return tf.tanh(
            tf.matmul(x, kernel) + v1.get_variable("bias", [width], initializer=tf.zeros_initializer())
        )


def _with_facts(graph: Any) -> ModelGraph:
    graph_def = GraphDef.FromString(graph.as_graph_def(add_shapes=True).SerializeToString())
    facts = {
        variable.op.name: VariableFacts(
            name=variable.op.name,
            shape=tuple(variable.shape),
            dtype=variable.dtype.base_dtype.name,
            trainable=variable.trainable,
            synchronization=variable.synchronization.name,
            aggregation=variable.aggregation.name,
        )
        for variable in graph.get_collection(v1.GraphKeys.GLOBAL_VARIABLES)
    }
    for node in graph_def.node:
        if node.name in facts:
            node.attr[VARIABLE_ATTR].s = encode_facts(facts[node.name])
    return ModelGraph(graph_def, variables=facts)
