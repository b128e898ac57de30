"""A layer graph, one call at a time, with what the file states of its layers."""

from __future__ import annotations

from collections.abc import Sequence

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import GraphBuilder, Node, Scope, Value
from tb_varhide.frameworks.keras.classes import Nature
from tb_varhide.frameworks.keras.files.blind_spots import blind_spots
from tb_varhide.frameworks.keras.files.calls import Shape
from tb_varhide.frameworks.keras.files.hdf5 import Array
from tb_varhide.frameworks.keras.files.layers import Form, Layer
from tb_varhide.frameworks.keras.files.weights import Weight, can_train, is_statistic
from tb_varhide.frameworks.keras.program import FRAMEWORK
from tb_varhide.frameworks.keras.unrecorded import LOOK_ALIKE_ATTR
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.recording import ModuleFacts, NamedOutput, Recording, state_recording
from tb_varhide.model.stored import LAYER_ATTR, ModelGraph, VariableFacts

ARGUMENTS_ATTR = "call_arguments"

_MAX_PORTS_WITH_SHAPES = 256


class LayerGraph:
    def __init__(self) -> None:
        self.builder = GraphBuilder()
        self._calls: dict[Layer, list[Scope]] = {}
        self._leaves: dict[Node, Layer] = {}
        self._weights: dict[Array, tuple[Node, Weight, Layer]] = {}
        self._bytes = 0

    def begin_call(self, scope: Scope, layer: Layer) -> list[Value]:
        """Returns the layer's weights."""
        calls = self._calls.setdefault(layer, [])
        scope.module = calls[0].module if calls else len(self._calls) - 1
        calls.append(scope)
        for weight in layer.weights or ():
            if weight.array not in self._weights:
                node = self.builder.add(
                    "Weight", [], [weight.array.shape], scope, weight.name.replace("/", ".")
                )
                self._weights[weight.array] = node, weight, layer
                self._count_bytes(3 * _name_length(scope))  # its facts name it and its layer
        return [Value(self._weights[weight.array][0]) for weight in layer.weights or ()]

    def add_node(self, scope: Scope, layer: Layer, inputs: list[Value], constants: bytes = b"") -> Node:
        node = self.builder.add(layer.node.op, inputs, [], scope, name=None)
        node.attrs.update(layer.node.attr)
        if constants:
            node.attrs[ARGUMENTS_ATTR] = constants
        if not layer.is_input:
            self._leaves[node] = layer
        names = 2 * _name_length(scope) + sum(_name_length(value.node.scope) for value in inputs)
        self._count_bytes(layer.node.ByteSize() + len(constants) + names)
        return node

    def shape(self, value: Value) -> Sequence[int | None] | None:
        return value.node.shapes[value.port] if value.port < len(value.node.shapes) else None

    def set_shape(self, value: Value, shape: Shape | None) -> None:
        if shape is not None and value.port < _MAX_PORTS_WITH_SHAPES:
            self._count_bytes(16 * (len(shape) + value.port))
            value.node.shapes += [None] * (value.port + 1 - len(value.node.shapes))
            value.node.shapes[value.port] = shape

    def finish(
        self, model: Layer, outputs: Sequence[tuple[Value, str]], notes: Sequence[tuple[str, Scope | None]]
    ) -> ModelGraph:
        """An output without a name has its layer's. A note with a scope has `{}` for that scope's name."""
        graph_def = self.builder.finish()
        calls = {
            layer: [scope.path for scope in scopes if scope.path] for layer, scopes in self._calls.items()
        }
        calls = {layer: paths or [self._calls[layer][0].name] for layer, paths in calls.items()}
        self._link_calls(calls)
        variables = {}
        for node, weight, layer in self._weights.values():
            variables[node.path] = _weight_facts(node.path, weight, layer, calls[layer][0])
            node.definition.attr[VARIABLE_ATTR].s = encode_facts(variables[node.path])
        if graph_def.node:
            recording = Recording(
                FRAMEWORK,
                tuple(_layer_facts(layer, paths[0]) for layer, paths in calls.items()),
                outputs=tuple(NamedOutput(str(value), name or str(value)) for value, name in outputs),
                blind_spots=tuple(blind_spots(model, calls)),
                notes=tuple(note.format(scope.path) if scope else note for note, scope in notes),
            )
            state_recording(graph_def, recording)
            self._count_bytes(graph_def.node[0].ByteSize())
        return ModelGraph(graph_def, kind="layers", variables=variables)

    def _link_calls(self, calls: dict[Layer, list[str]]) -> None:
        first_alike: dict[bytes, str] = {}
        for node, layer in self._leaves.items():
            first = calls[layer][0]
            node.definition.attr[LAYER_ATTR].s = first.encode()
            if (alike := first_alike.setdefault(layer.fingerprint, first)) != first:
                node.definition.attr[LOOK_ALIKE_ATTR].s = alike.encode()

    def _count_bytes(self, count: int) -> None:
        self._bytes += count
        if self._bytes > limits.MAX_BYTES:
            raise VarhideError(f"the Keras model expands to more than {limits.MAX_BYTES:,} bytes")


def _name_length(scope: Scope) -> int:
    return sum(len(around.name) + 1 for around in scope.lineage())


def _weight_facts(name: str, weight: Weight, layer: Layer, module: str) -> VariableFacts:
    # What a subclassed layer holds may be frozen on its own, or be no parameter at all.
    trains = (
        None if layer.nature is Nature.SUBCLASSED else can_train(weight, layer.weights or (), layer.config)
    )
    trainable = False if layer.trainable is False else trains
    return VariableFacts(
        name,
        weight.array.shape,
        weight.array.dtype,
        trainable,
        module=module,
        kind=None if is_statistic(weight) else "weight",
    )


def _layer_facts(layer: Layer, path: str) -> ModuleFacts:
    is_unlisted = layer.weights is None and layer.nature.may_hold_weights
    return ModuleFacts(
        path, layer.node.op, layer.trainable, closed=layer.form is Form.LEAF, unlisted_weights=is_unlisted
    )
