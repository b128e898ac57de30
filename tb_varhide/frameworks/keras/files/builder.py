"""The GraphDef of a layer graph, one call at a time, with what the file states of its layers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.blind_spots import blind_spots
from tb_varhide.frameworks.keras.files.calls import Shape
from tb_varhide.frameworks.keras.files.hdf5 import Array
from tb_varhide.frameworks.keras.files.layers import Form, Layer
from tb_varhide.frameworks.keras.files.names import CallNames
from tb_varhide.frameworks.keras.files.weights import Weight, can_train
from tb_varhide.frameworks.keras.program import FRAMEWORK
from tb_varhide.frameworks.keras.unrecorded import LOOK_ALIKE_ATTR
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.names import is_within
from tb_varhide.model.recording import ModuleFacts, NamedOutput, Recording, mark_call, state_recording
from tb_varhide.model.stored import LAYER_ATTR, ModelGraph, VariableFacts

ARGUMENTS_ATTR = "call_arguments"

_MAX_PORTS_WITH_SHAPES = 256


class Output(NamedTuple):
    node: str
    port: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.port}" if self.port else self.node


class GraphBuilder:
    def __init__(self) -> None:
        self._graph_def = GraphDef()
        self._shapes: defaultdict[str, dict[int, Shape]] = defaultdict(dict)
        self._calls: dict[Layer, list[str]] = {}
        self._numbers: dict[Layer, int] = {}
        self._unmarked: list[tuple[str, int]] = []  # calls that have no node yet
        self._first_alike: dict[bytes, str] = {}
        self._weights: dict[Array, Output] = {}
        self._variables: dict[str, VariableFacts] = {}
        self._bytes = 0

    def begin_call(self, name: str, layer: Layer) -> list[Output]:
        """Returns the layer's weights."""
        self._calls.setdefault(layer, []).append(name)
        self._unmarked.append((name, self._numbers.setdefault(layer, len(self._numbers))))
        new = [weight for weight in layer.weights or () if weight.array not in self._weights]
        names = CallNames(f"{name}/", [child.name for child in layer.children] if new else [])
        for weight in new:
            self._add_weight(names.next(weight.name.replace("/", ".")), weight, layer)
        return [self._weights[weight.array] for weight in layer.weights or ()]

    def add_node(self, name: str, layer: Layer, inputs: list[Output], constants: bytes = b"") -> None:
        node = self._graph_def.node.add()
        node.CopyFrom(layer.node)
        node.name = name
        node.input.extend(map(str, inputs))
        if constants:
            node.attr[ARGUMENTS_ATTR].s = constants
        if not layer.is_input:
            first = self._calls[layer][0]
            node.attr[LAYER_ATTR].s = first.encode()
            if (alike := self._first_alike.setdefault(layer.fingerprint, first)) != first:
                node.attr[LOOK_ALIKE_ATTR].s = alike.encode()
        for scope, number in self._unmarked:
            if is_within(name, scope):
                mark_call(node, number, name.count("/") - scope.count("/"))
        self._unmarked.clear()
        self._count_bytes(node.ByteSize())

    def shape(self, output: Output) -> Shape | None:
        return self._shapes[output.node].get(output.port)

    def set_shape(self, output: Output, shape: Shape | None) -> None:
        if shape is not None and output.port < _MAX_PORTS_WITH_SHAPES:
            self._count_bytes(16 * (len(shape) + output.port))
            self._shapes[output.node][output.port] = shape

    def finish(self, model: Layer, outputs: Sequence[NamedOutput], notes: Sequence[str]) -> ModelGraph:
        for node in self._graph_def.node:
            _write_shapes(node, self._shapes[node.name])
        if self._graph_def.node:
            modules = tuple(_facts(layer, calls[0]) for layer, calls in self._calls.items())
            spots = tuple(blind_spots(model, self._calls))
            recording = Recording(FRAMEWORK, modules, None, tuple(outputs), spots, tuple(notes))
            state_recording(self._graph_def, recording)
            self._count_bytes(self._graph_def.node[0].ByteSize())
        return ModelGraph(self._graph_def, kind="layers", variables=self._variables)

    def _add_weight(self, name: str, weight: Weight, layer: Layer) -> None:
        # What a subclassed layer holds may be frozen on its own, or be no parameter at all.
        trains = None if layer.nature is Nature.SUBCLASSED else can_train(weight, layer.config)
        facts = self._variables[name] = VariableFacts(
            name,
            weight.array.shape,
            weight.array.dtype,
            trainable=False if layer.trainable is False else trains,
            module=self._calls[layer][0],
            kind="weight",
        )
        node = self._graph_def.node.add(name=name, op="Weight")
        node.attr[VARIABLE_ATTR].s = encode_facts(facts)
        self._weights[weight.array] = Output(name)
        self.set_shape(Output(name), weight.array.shape)
        self._count_bytes(node.ByteSize())

    def _count_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > limits.MAX_BYTES:
            raise VarhideError(f"the Keras model expands to more than {limits.MAX_BYTES:,} bytes")


def _facts(layer: Layer, path: str) -> ModuleFacts:
    is_unlisted = layer.weights is None and layer.nature.may_hold_weights
    return ModuleFacts(
        path, layer.node.op, layer.trainable, closed=layer.form is Form.LEAF, unlisted_weights=is_unlisted
    )


def _write_shapes(node: NodeDef, shapes: dict[int, Shape]) -> None:
    for port in range(max(shapes, default=-1) + 1):
        proto = node.attr["_output_shapes"].list.shape.add(unknown_rank=port not in shapes)
        for size in shapes.get(port, ()):
            proto.dim.add(size=-1 if size is None else size)
