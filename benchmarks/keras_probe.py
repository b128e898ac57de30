"""Prints what logging GPT-2 small costs on TensorFlow, as JSON. It runs in the `keras-3.15` stack."""

from __future__ import annotations

import hashlib
import json
import pickle
import random
import sys
import tempfile
import tracemalloc
from typing import Any

import keras_hub
import numpy as np
import tensorflow as tf

import tb_varhide
from benchmarks.processes import taking_turns


def gpt2_small() -> Any:
    backbone = keras_hub.models.GPT2Backbone(
        vocabulary_size=50257, num_layers=12, num_heads=12, hidden_dim=768, intermediate_dim=3072
    )
    return keras_hub.models.GPT2CausalLM(backbone, preprocessor=None)


def plain_trace(model: Any) -> object:
    """Through a new function each time, since a function keeps its traces."""
    specs = {name: tf.TensorSpec(given.shape, given.dtype) for name, given in model.input.items()}
    return tf.function(lambda inputs: model(inputs), autograph=False).get_concrete_function(specs)


def state(model: Any) -> list[bytes]:
    """The variables include the layers' seeds."""
    digests = [hashlib.sha256(variable.numpy().tobytes()).digest() for variable in model.variables]
    return [*digests, pickle.dumps(random.getstate()), pickle.dumps(np.random.get_state())]


def main(repeats: int) -> None:
    model = gpt2_small()
    before = state(model)
    with tempfile.TemporaryDirectory() as folder:
        tools = {"trace": lambda: plain_trace(model), "log": lambda: tb_varhide.log_model(model, folder)}
        figures = taking_turns(repeats, tools)
        tracemalloc.start()
        tb_varhide.log_model(model, folder)
        figures["allocated"] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    figures["weights"] = sum(weight.numpy().nbytes for weight in model.weights)
    figures["changed"] = sum(old != new for old, new in zip(before, state(model), strict=True))
    print(json.dumps(figures))


if __name__ == "__main__":
    main(int(sys.argv[1]))
