"""The GraphDef of a layer graph, one call at a time."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files.calls import Shape
from tb_varhide.frameworks.keras.files.layers import Layer
from tb_varhide.model.stored import LAYER_ATTR, ModelGraph

ARGUMENTS_ATTR = "call_arguments"
LOOK_ALIKE_ATTR = "same_name_and_config_as"

_MAX_PORTS_WITH_SHAPES = 256


class Output(NamedTuple):
    node: str
    port: int = 0

    def __str__(self) -> str:
        return f"{self.node}:{self.port}" if self.port else self.node


class GraphBuilder:
    def __init__(self) -> None:
        self.scope_classes: dict[str, str] = {}
        self._graph_def = GraphDef()
        self._shapes: defaultdict[str, dict[int, Shape]] = defaultdict(dict)
        self._first_calls: dict[Layer, str] = {}
        self._first_alike: dict[bytes, str] = {}
        self._bytes = 0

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
        return ModelGraph(self._graph_def, kind="layers", scope_classes=self.scope_classes)

    def _count_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > limits.MAX_BYTES:
            raise VarhideError(f"the Keras model expands to more than {limits.MAX_BYTES:,} bytes")
