"""The calls inside a Functional model: numbered from zero, checked, and in an order that can run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx

from tb_varhide.frameworks.keras.files.calls import (
    Arguments,
    Tensor,
    is_keras3_call,
    map_tensors,
    read_arguments,
    read_endpoints,
    sorted_by_key,
    tensors_in,
)
from tb_varhide.frameworks.keras.files.document import JsonObject, malformed, quoted
from tb_varhide.frameworks.keras.files.outputs import Outputs

CallKey = tuple[str, int]  # a layer's name, and which of its calls


@dataclass
class Wiring:
    inputs: Any
    calls: dict[CallKey, Arguments]
    outputs: Outputs

    @property
    def size(self) -> int:
        arguments = [[call.first, call.others] for call in self.calls.values()]
        return _size([self.inputs, self.outputs.likeliest, arguments])


def read_wiring(
    config: JsonObject, entries: Mapping[str, JsonObject], functional: Mapping[str, Wiring]
) -> Wiring:
    """`entries` are the model's layers by name, and `functional` has those that are Functional models."""
    inbound = {name: entry.get("inbound_nodes", []) for name, entry in entries.items()}
    if not all(isinstance(nodes, list) for nodes in inbound.values()):
        raise malformed("a layer's inbound_nodes is not a list")
    calls = {
        (name, index): read_arguments(node, entries)
        for name, nodes in inbound.items()
        for index, node in enumerate(nodes)
    }
    inputs, outputs = read_endpoints(config["input_layers"]), read_endpoints(config["output_layers"])
    consumed = _calls_named([[call.first, call.others] for call in calls.values()])
    returned = _calls_named(outputs)

    # Keras counts a nested model's own construction as its call 0. Which models get that treatment varies
    # by version, and the file may hide a layer's base class; but every listed call is referred to somewhere.
    if any(is_keras3_call(node) for nodes in inbound.values() for node in nodes):
        from_one = {
            name
            for name, nodes in inbound.items()
            if nodes
            and 0 not in returned[name]
            and (name in functional or consumed[name] | returned[name] != set(range(len(nodes))))
        }
    else:
        from_one = {name for name in entries if 0 not in consumed[name] | returned[name]}
        calls = {
            key: Arguments(_from_zero(call.first, from_one), _from_zero(call.others, from_one))
            for key, call in calls.items()
        }
    outputs = _from_zero(outputs, from_one)

    sources = {(name, 0) for name, nodes in inbound.items() if not nodes and _is_input(entries[name])}
    for tensor in tensors_in(inputs):
        if (tensor.layer, tensor.call) not in sources:
            raise malformed(f"the input {quoted(tensor.layer)} is not an InputLayer of its model")
    known = sources | calls.keys()
    for tensor in tensors_in([outputs, [[call.first, call.others] for call in calls.values()]]):
        if (tensor.layer, tensor.call) not in known:
            raise malformed(f"it refers to a call of {quoted(tensor.layer)} that it does not list")
    taken = tensors_in([[call.first, call.others] for call in calls.values()])
    for tensor in taken:
        if tensor.layer in functional:
            functional[tensor.layer].outputs.note_shape(tensor.port, tensor.shape)
    return Wiring(sorted_by_key(inputs), _in_running_order(calls), Outputs(outputs, entries, taken))


def _size(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_size, items))


def _is_input(entry: JsonObject) -> bool:
    return bool(entry["class_name"] == "InputLayer")


def _calls_named(value: Any) -> defaultdict[str, set[int]]:
    named = defaultdict(set)
    for tensor in tensors_in(value):
        named[tensor.layer].add(tensor.call)
    return named


def _from_zero(value: Any, from_one: Collection[str]) -> Any:
    def shift(tensor: Tensor) -> Tensor:
        return replace(tensor, call=tensor.call - 1) if tensor.layer in from_one else tensor

    return map_tensors(value, shift)


def _in_running_order(calls: dict[CallKey, Arguments]) -> dict[CallKey, Arguments]:
    order: nx.DiGraph[CallKey] = nx.DiGraph()
    order.add_nodes_from(calls)
    for (name, index), call in calls.items():
        earlier = [(tensor.layer, tensor.call) for tensor in tensors_in([call.first, call.others])]
        order.add_edges_from((key, (name, index)) for key in [*earlier, (name, index - 1)] if key in calls)
    position = {key: index for index, key in enumerate(calls)}
    try:
        return {key: calls[key] for key in nx.lexicographical_topological_sort(order, position.__getitem__)}
    except nx.NetworkXUnfeasible:
        raise malformed("its layers feed each other in a loop") from None
