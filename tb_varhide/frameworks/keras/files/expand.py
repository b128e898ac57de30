"""Run a model on names in place of tensors, adding a node for each call of a leaf layer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import Node, Scope, Value
from tb_varhide.frameworks.keras.files.calls import Shape, Tensor, flatten, map_tensors, tensors_in
from tb_varhide.frameworks.keras.files.document import malformed, quoted
from tb_varhide.frameworks.keras.files.layer_graph import LayerGraph
from tb_varhide.frameworks.keras.files.layers import Form, Layer
from tb_varhide.frameworks.keras.files.names import CallScopes
from tb_varhide.frameworks.keras.files.shapes import first_output_shape
from tb_varhide.frameworks.keras.files.wiring import CallKey, Wiring
from tb_varhide.model.names import join
from tb_varhide.model.stored import ModelGraph

_UNSURE_ORDER = (
    "The outputs of {} are joined to their consumers as a dict's are, by sorted key. "
    "If they are an OrderedDict, which the file does not say, they may be swapped."
)


@dataclass(frozen=True)
class _AllOutputs:
    """What a leaf returns. The file does not say how many tensors that is."""

    node: Node


@dataclass(frozen=True)
class _Feed:
    """What one call is given."""

    first: Any
    others: list[Value]  # for a nested model, its masks


def expand(model: Layer, notes: list[str]) -> ModelGraph:
    _check_cost(model.cost)
    expansion = _Expansion()
    result = expansion.run_model(model, expansion.graph.builder.root, None, shapes_hold=True)
    outputs = list(_named(result, "")) if model.name else []
    unsure = [(_UNSURE_ORDER, scope) for scope in expansion.unsure_order.values()]
    return expansion.graph.finish(model, outputs, [*((note, None) for note in notes), *unsure])


class _Expansion:
    def __init__(self) -> None:
        self.graph = LayerGraph()
        self.unsure_order: dict[Layer, Scope] = {}
        self._edges = 0

    def run_model(self, model: Layer, scope: Scope, feed: _Feed | None, shapes_hold: bool) -> Any:
        """`feed` is None for the outer model. `shapes_hold` says that recorded shapes fit this call."""
        layers = {layer.name: layer for layer in model.children}
        calls = CallScopes(self.graph.builder, scope, layers.keys())
        inputs = {name: layer for name, layer in layers.items() if layer.is_input}
        if feed is None:
            first = _taking_the_input(model)
            taken = {layer.name: layer for layer in first.children if layer.is_input}
            given = {name: self._add_input(calls.next(name), layer) for name, layer in taken.items()}
            feed = _Feed(given if first.wiring and len(given) > 1 else list(given.values()), [])
        else:
            given = (
                _bind(model.wiring, feed.first) if model.wiring else dict.fromkeys([*inputs][:1], feed.first)
            )
            shapes_hold &= model.form in (Form.FUNCTIONAL, Form.SEQUENTIAL) and all(
                self._fits(given.get(name), layer.input_shape) for name, layer in inputs.items()
            )
        if model.wiring:
            if scope.parent and not model.wiring.outputs.is_certain:
                self.unsure_order.setdefault(model, scope)
            return self._run_functional(model.wiring, layers, calls, given, feed.others, shapes_hold)
        if model.form is Form.BIDIRECTIONAL:
            return self._run_both_ways(model, calls, feed)
        for layer in model.children:
            if not layer.is_input:
                shapes_hold &= self._fits(feed.first, layer.input_shape)
                if shapes_hold:
                    self._note_built_shape(layer, feed.first)
                feed = _Feed(self._call(layer, calls.next(layer.name), feed, b"", shapes_hold), [])
        return feed.first

    def _run_both_ways(self, wrapper: Layer, calls: CallScopes, feed: _Feed) -> list[Any]:
        """It takes the sequence and each direction's states, and returns the same."""
        directions, merge = wrapper.children[:2], wrapper.children[2:]
        given, counts = _outputs(feed.first) + feed.others, [_state_count(layer) for layer in directions]
        states = given[1 : 1 + sum(counts)] if len(given) > sum(counts) else []
        results, new_states = [], []
        for layer, count, start in zip(directions, counts, (0, counts[0]), strict=True):
            own = _Feed(given[:1], states[start : start + count] + given[1 + len(states) :])
            result = _outputs(self._call(layer, calls.next(layer.name), own, b"", shapes_hold=False))[:1]
            results += result
            if layer.config.get("return_state"):
                new_states += [Value(output.node, 1 + n) for output in result for n in range(count)]
        for layer in merge:
            results = _outputs(self._call(layer, calls.next(layer.name), _Feed(results, []), b"", False))
        return results + new_states

    def _run_functional(
        self,
        wiring: Wiring,
        layers: dict[str, Layer],
        calls: CallScopes,
        given: dict[str, Any],
        masks: list[Value],
        shapes_hold: bool,
    ) -> Any:
        results: dict[CallKey, Any] = {(name, 0): [value] for name, value in given.items()}
        call_counts = Counter(name for name, _ in wiring.calls)

        def resolve(tensor: Tensor) -> Any:
            output = _pick(results.get((tensor.layer, tensor.call), [None]), tensor)
            if shapes_hold and isinstance(output, Value) and tensor.layer not in given:
                self.graph.set_shape(output, tensor.shape)
            return output

        for key, call in wiring.calls.items():
            layer = layers[key[0]]
            feed = _Feed(map_tensors(call.first, resolve), _outputs(map_tensors(call.others, resolve)))
            if any(tensor.layer in given for tensor in tensors_in(call.first)):
                feed.others.extend(masks)
            if shapes_hold and call_counts[key[0]] == 1:
                self._note_built_shape(layer, feed.first)
            result = self._call(layer, calls.next(key[0]), feed, call.constants, shapes_hold)
            results[key] = result if isinstance(result, _AllOutputs) else flatten(result)
        return map_tensors(wiring.outputs.likeliest, resolve)

    def _call(self, layer: Layer, scope: Scope, feed: _Feed, constants: bytes, shapes_hold: bool) -> Any:
        feed = _Feed(feed.first, feed.others + self.graph.begin_call(scope, layer))
        inputs = _outputs(feed.first) + feed.others
        self._edges += len(inputs) + 1
        _check_cost(self._edges)
        if layer.form is Form.LEAF:
            node = self.graph.add_node(scope, layer, inputs, constants)
            if shapes_hold:  # not within a wrapper, which hands on one step of what it is given
                given = [self.graph.shape(value) for value in _outputs(feed.first)]
                self.graph.set_shape(Value(node), first_output_shape(layer, given))
            return _AllOutputs(node)
        return self.run_model(layer, scope, feed, shapes_hold)

    def _add_input(self, scope: Scope, layer: Layer) -> Value:
        value = Value(self.graph.add_node(scope, layer, []))
        self.graph.set_shape(value, layer.input_shape)
        return value

    def _note_built_shape(self, layer: Layer, argument: Any) -> None:
        """Where tensors carry no shapes, a layer with one call was built for the shape of its input."""
        outputs = _outputs(argument)
        if layer.mentions == 1 and len(outputs) == 1 and self.graph.shape(outputs[0]) is None:
            self.graph.set_shape(outputs[0], layer.input_shape)

    def _fits(self, argument: Any, declared: Shape | None) -> bool:
        outputs = _outputs(argument)
        actual = self.graph.shape(outputs[0]) if outputs else None
        if actual is None or declared is None:
            return True
        return len(actual) == len(declared) and all(
            d in (None, a) for a, d in zip(actual, declared, strict=True)
        )


def _taking_the_input(model: Layer) -> Layer:
    """A Sequential lists no input if it starts with a model that has several."""
    first = model
    while first.form is Form.SEQUENTIAL and first.children and first.children[0].children:
        first = first.children[0]
    return first


def _state_count(layer: Layer) -> int:
    return sum(2 if "LSTM" in inner.class_name else 1 for inner in layer.walk() if inner.form is Form.LEAF)


def _named(result: Any, key: str) -> Iterator[tuple[Value, str]]:
    if isinstance(result, dict | list):
        for inner, value in result.items() if isinstance(result, dict) else (("", item) for item in result):
            yield from _named(value, join(key, inner.encode(errors="replace").decode()) if inner else key)
    else:
        yield from ((output, key) for output in _outputs(result))


def _bind(wiring: Wiring, argument: Any) -> dict[str, Any]:
    """Match a call's argument to a Functional model's inputs: by key, else by name, else by position."""
    names = [tensor.layer for tensor in tensors_in(wiring.inputs)]
    if isinstance(argument, _AllOutputs):
        return {name: Value(argument.node, port) for port, name in enumerate(names)}
    if isinstance(argument, dict):
        if isinstance(wiring.inputs, dict) and wiring.inputs.keys() & argument.keys():
            return {
                tensor.layer: value
                for key, inputs in wiring.inputs.items()
                for tensor, value in zip(tensors_in(inputs), flatten(argument.get(key)), strict=False)
            }
        if argument.keys() >= set(names):
            return {name: argument[name] for name in names}
    return dict(zip(names, flatten(argument), strict=False))


def _pick(result: _AllOutputs | list[Any], tensor: Tensor) -> Any:
    if isinstance(result, _AllOutputs):
        return Value(result.node, tensor.port)
    if tensor.port >= len(result):
        raise malformed(
            f"it refers to output {tensor.port} of {quoted(tensor.layer)}, which has {len(result)}"
        )
    outputs = _outputs(result[tensor.port])
    return outputs[0] if outputs else None


def _outputs(value: Any) -> list[Value]:
    leaves = (Value(leaf.node) if isinstance(leaf, _AllOutputs) else leaf for leaf in flatten(value))
    return [leaf for leaf in leaves if isinstance(leaf, Value)]


def _check_cost(cost: int) -> None:
    if cost > limits.MAX_EXPANDED_NODES:
        raise VarhideError(
            f"the Keras model expands to more than {limits.MAX_EXPANDED_NODES:,} calls and edges"
        )
