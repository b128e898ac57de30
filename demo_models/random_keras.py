"""Random Keras models with nesting and reuse, and the truth about them from the live objects."""

from __future__ import annotations

import random
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from demo_models.observe import watching

WIDTH = 4


@dataclass(frozen=True)
class LayerCall:
    layer: Any
    inputs: tuple[tuple[int, int], ...]  # (index of the call, output); model input i is call -1 - i


@dataclass(frozen=True)
class RandomModel:
    model: Any
    example_inputs: list[Any]
    calls: tuple[LayerCall, ...]  # of leaf layers, as one eager run made them

    @property
    def call_counts(self) -> Counter[Any]:
        """By layer object."""
        return Counter(call.layer for call in self.calls)

    @property
    def shared_variables(self) -> list[Any]:
        return [weight for layer, count in self.call_counts.items() if count > 1 for weight in layer.weights]


def random_model(keras: Any, seed: int, *, share_across_models: bool = True) -> RandomModel:
    """`keras` is the module, of either version. Every layer has a name of its own.

    `to_json()` cannot show that two models hold the same layer; `share_across_models=False` avoids that.
    """
    maker = _Maker(keras, random.Random(seed), share_across_models)
    model = maker.functional(depth=0, arity=maker.random.randint(1, 3))
    inputs = [np.full((2, WIDTH), index + 1, "float32") for index in range(len(model.inputs))]
    return RandomModel(model, inputs, observe_calls(model, inputs))


def leaf_layers(model: Any) -> list[Any]:
    found = [leaf_layers(layer) if hasattr(layer, "layers") else [layer] for layer in model.layers]
    leaves = dict.fromkeys(leaf for group in found for leaf in group)
    return [leaf for leaf in leaves if type(leaf).__name__ != "InputLayer"]


def observe_calls(model: Any, inputs: list[Any]) -> tuple[LayerCall, ...]:
    """Run the model eagerly, and note which tensor objects each leaf layer takes and returns."""
    tensors = [tf.constant(array) for array in inputs]
    makers = {tensor.ref(): (-1 - index, 0) for index, tensor in enumerate(tensors)}
    calls: list[LayerCall] = []

    def record(layer: Any, arguments: Any, result: Any) -> Any:
        taken = [makers[value.ref()] for value in tf.nest.flatten(arguments) if tf.is_tensor(value)]
        result = tf.nest.map_structure(tf.identity, result)  # a layer may hand back its input
        makers.update({value.ref(): (len(calls), port) for port, value in enumerate(tf.nest.flatten(result))})
        calls.append(LayerCall(layer, tuple(taken)))
        return result

    with watching(leaf_layers(model), record):
        model(tensors if len(tensors) > 1 else tensors[0])
    return tuple(calls)


@dataclass(frozen=True)
class _Block:
    """A layer or model whose tensors are all WIDTH wide."""

    layer: Any
    arity: int = 1
    keys: tuple[str, ...] = ()  # where it takes a dict

    def __call__(self, tensors: list[Any]) -> list[Any]:
        if self.keys:
            result = self.layer(dict(zip(self.keys, tensors, strict=True)))
        else:
            result = self.layer(tensors if self.arity > 1 else tensors[0])
        if isinstance(result, dict):
            return list(result.values())
        return list(result) if isinstance(result, list | tuple) else [result]


class _Maker:
    def __init__(self, keras: Any, generator: random.Random, share_across_models: bool) -> None:
        self.random = generator
        self._keras = keras
        self._everywhere: list[_Block] | None = [] if share_across_models else None
        self._names: Counter[str] = Counter()

    def functional(self, depth: int, arity: int, keys: tuple[str, ...] = ()) -> Any:
        names = keys or [self._name("input") for _ in range(arity)]
        inputs = [self._keras.Input((WIDTH,), name=name) for name in names]
        blocks = [] if self._everywhere is None else self._everywhere
        tensors, unused = list(inputs), list(inputs)
        steps = self.random.randint(2, 3 if depth else 6)
        while steps > 0 or any(tensor is source for tensor in unused for source in inputs):
            steps -= 1
            if blocks and self.random.random() < 0.4:
                block = self.random.choice(blocks)
            else:
                block = self._block(depth)
                blocks.append(block)
            arguments = [
                unused.pop(0) if unused and self.random.random() < 0.7 else self.random.choice(tensors)
                for _ in range(block.arity)
            ]
            results = block(arguments)
            tensors += results
            unused += results
        outputs: Any = unused if len(unused) > 1 else unused[0]
        if depth and len(unused) > 1 and self.random.random() < 0.5:
            outputs = dict(zip(self._keys(len(unused)), unused, strict=True))
        given = dict(zip(keys, inputs, strict=True)) if keys else inputs if arity > 1 else inputs[0]
        return self._keras.Model(given, outputs, name=self._name("model"))

    def _block(self, depth: int) -> _Block:
        kind = self.random.choice(["leaf", "leaf", "merge", *(["functional", "sequential"] * (depth < 2))])
        if kind == "functional":
            arity = self.random.randint(1, 2)
            keys = self._keys(arity) if arity > 1 and self.random.random() < 0.5 else ()
            return _Block(self.functional(depth + 1, arity, keys), arity, keys)
        if kind == "sequential":
            start = [self._keras.Input((WIDTH,), name=self._name("input"))] * self.random.randint(0, 1)
            stack = [self._leaf() for _ in range(self.random.randint(1, 3))]
            if self._everywhere is not None:
                self._everywhere.append(_Block(stack[0]))
            return _Block(self._keras.Sequential(start + stack, name=self._name("stack")))
        if kind == "merge":
            return _Block(self._keras.layers.Subtract(name=self._name("subtract")), arity=2)
        return _Block(self._leaf())

    def _leaf(self) -> Any:
        layers, draw = self._keras.layers, self.random.random()
        if draw < 0.7:
            return layers.Dense(WIDTH, name=self._name("dense"))
        if draw < 0.85:
            return layers.BatchNormalization(name=self._name("norm"))
        return layers.Activation("tanh", name=self._name("tanh"))

    def _keys(self, count: int) -> tuple[str, ...]:
        """Shuffled, because Keras orders a dict by key and JSON does not."""
        return tuple(self.random.sample([self._name("key") for _ in range(count)], count))

    def _name(self, base: str) -> str:
        """`dense`, `dense_1`, ...: the names that second calls compete for."""
        self._names[base] += 1
        return base if self._names[base] == 1 else f"{base}_{self._names[base] - 1}"
