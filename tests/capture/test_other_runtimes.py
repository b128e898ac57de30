"""Set-ups that must be chosen before TensorFlow or Keras starts, each in a process of its own."""

import os
import subprocess
import sys

import pytest

MIRRORED = """
import importlib.util, sys
import numpy as np, tensorflow as tf
from tb_varhide.capture import GraphLogger, model_graph
from tb_varhide import inspect

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
x = np.ones((4, 3), "float32")

def ops(graph):
    return sorted(node.op for node in graph.graph_def.node)

for name in filter(importlib.util.find_spec, ["keras", "tf_keras"]):
    keras = importlib.import_module(name)

    def build():
        return keras.Sequential([keras.Input((3,)), keras.layers.Dense(3), keras.layers.BatchNormalization()])

    class Subclassed(keras.Model):
        def call(self, x):
            return self.body(x)

    with strategy.scope():
        model, outer = build(), Subclassed()
        outer.body = model
        outer.compile("sgd", "mse")
    graph = model_graph(model)
    assert ops(graph) == ops(model_graph(build()))
    assert len(graph.variables) == len(model.weights)

    hidden = iter([model] * 2)  # out of the reach of a walk over attributes
    for step in (lambda x: strategy.run(model, (x,)), lambda x: strategy.run(next(hidden), (x,))):
        facts = model_graph(step, x).variables
        copies = [copy for copy in facts.values() if copy.copy_of]
        assert len(copies) == len(facts) - len(copies) == len(model.weights), facts
        assert all(facts[copy.copy_of].name == copy.name for copy in copies)

    outer.fit(x, x, verbose=0, callbacks=[GraphLogger(f"{sys.argv[1]}/{name}")])
    weights = [v for v in inspect(f"{sys.argv[1]}/{name}").to_json()["variables"] if v["trainable"]]
    assert [(v["shared"], len(v["updated_by"])) for v in weights] == [(False, 1)] * 4, weights
"""


def run(script, logdir, **environment):
    command = [sys.executable, "-c", script, str(logdir)]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    assert "GraphLogger:" not in result.stderr


@pytest.mark.slow
def test_mirrored_variables_are_one_variable(tmp_path):
    run(MIRRORED, tmp_path)
    assert list(tmp_path.glob("keras/events.out.tfevents.*"))
