"""The GraphDef of a layer graph, one call at a time."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.classes import maybe_same_as
from tb_varhide.frameworks.keras.files.calls import Shape
from tb_varhide.frameworks.keras.files.layers import Layer
from tb_varhide.frameworks.keras.program import FRAMEWORK
from tb_varhide.frameworks.keras.unrecorded import LOOK_ALIKE_ATTR
from tb_varhide.model.recording import BlindSpot, ModuleFacts, Recording, mark_call, state_recording
from tb_varhide.model.stored import LAYER_ATTR, ModelGraph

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
        self._first_calls: dict[Layer, str] = {}
        self._first_alike: dict[bytes, str] = {}
        self._bytes = 0
        self._modules: list[ModuleFacts] = []
        self._numbers: dict[Layer, int] = {}
        self._unmarked: dict[str, int] = {}  # calls that have no node yet
        self._blind: dict[str, str] = {}

    def begin_call(self, name: str, layer: Layer) -> None:
        if layer not in self._numbers:
            self._numbers[layer] = len(self._modules)
            attrs = layer.node.attr
            trainable = attrs["trainable"].b if "trainable" in attrs else None
            closed = layer.children is None
            self._modules.append(
                ModuleFacts(name, layer.node.op, trainable, closed, layer.nature.may_hold_weights)
            )
        self._unmarked[name] = self._numbers[layer]
        if layer.nature.why_blind:
            self._blind[name] = layer.nature.why_blind

    def add_call(self, name: str, layer: Layer, inputs: list[Output], constants: bytes = b"") -> None:
        node = self._graph_def.node.add()
        node.CopyFrom(layer.node)
        node.name = name
        node.input.extend(map(str, inputs))
        if constants:
            node.attr[ARGUMENTS_ATTR].s = constants
        if not layer.is_input:
            first = self._first_calls.setdefault(layer, name)
            node.attr[LAYER_ATTR].s = first.encode()
            # One layer in two models looks just like a layer and its clone, so this stays a hint.
            if (alike := self._first_alike.setdefault(layer.fingerprint, first)) != first:
                node.attr[LOOK_ALIKE_ATTR].s = alike.encode()
                if layer.nature.may_hold_weights:
                    self._blind.setdefault(name, maybe_same_as(alike))
                    self._blind.setdefault(alike, maybe_same_as(name))
        for scope, number in self._unmarked.items():
            if f"{name}/".startswith(f"{scope}/"):
                mark_call(node, number, name.count("/") - scope.count("/"))
        self._unmarked.clear()
        self._count_bytes(node.ByteSize())

    def shape(self, output: Output) -> Shape | None:
        return self._shapes[output.node].get(output.port)

    def set_shape(self, output: Output, shape: Shape | None) -> None:
        if shape is not None and output.port < _MAX_PORTS_WITH_SHAPES:
            self._count_bytes(16 * (len(shape) + output.port))
            self._shapes[output.node][output.port] = shape

    def finish(self) -> ModelGraph:
        for node in self._graph_def.node:
            shapes = self._shapes[node.name]
            for port in range(max(shapes, default=-1) + 1):
                proto = node.attr["_output_shapes"].list.shape.add(unknown_rank=port not in shapes)
                for size in shapes.get(port, ()):
                    proto.dim.add(size=-1 if size is None else size)
        if self._graph_def.node:
            spots = tuple(BlindSpot(*item) for item in self._blind.items())
            state_recording(self._graph_def, Recording(FRAMEWORK, tuple(self._modules), blind_spots=spots))
        return ModelGraph(self._graph_def, kind="layers")

    def _count_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > limits.MAX_BYTES:
            raise VarhideError(f"the Keras model expands to more than {limits.MAX_BYTES:,} bytes")
