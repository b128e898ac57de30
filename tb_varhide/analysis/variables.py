"""Which nodes are variables, and which nodes only carry one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.analysis import ops
from tb_varhide.model.graph import Graph, walk
from tb_varhide.model.stored import LAYER_ATTR, VariableFacts
from tb_varhide.model.tensors import declared_shape, dtype_of, output_shape, text_attr

# Every eagerly made variable has this shared name, which therefore shares nothing.
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


@dataclass(eq=False)
class Variable:
    name: str
    nodes: list[int]  # several when handles share a name, or the variable is mirrored
    facts: VariableFacts = field(default_factory=VariableFacts)
    device: str | None = None
    is_handle: bool = False  # an argument that stands for a variable made elsewhere
    is_layer: bool = False  # a layer graph holds no variables: the layer object stands for its weights

    @property
    def size(self) -> int | None:
        shape = self.facts.shape
        return None if shape is None or min(shape, default=0) < 0 else math.prod(shape)


def find_variables(graph: Graph, facts: Mapping[str, VariableFacts]) -> list[Variable]:
    handles = [
        node
        for node in graph.with_op(ops.ARGUMENTS)
        if is_resource(graph.definition(node))
        and (graph.names[node] in facts or _used_as_variable(graph, node))
    ]
    found: dict[tuple[str, ...], Variable] = {}
    for node in sorted(graph.with_op(ops.VARIABLES) + handles):
        name, definition = graph.names[node], graph.definition(node)
        stated = facts.get(name, VariableFacts())
        identity = _storage(definition) or (stated.copy_of or name,)
        if identity in found:
            found[identity].nodes.append(node)
        else:
            is_handle = definition.op in ops.ARGUMENTS
            known = _completed(stated, graph, node)
            found[identity] = Variable(
                stated.name or name, [node], known, definition.device or None, is_handle
            )
    return list(found.values())


def find_layers(graph: Graph) -> list[Variable]:
    """The layer objects of a layer graph, each with the nodes that are its calls."""
    layers: dict[str, Variable] = {}
    for node in range(len(graph)):
        if name := text_attr(graph.definition(node), LAYER_ATTR):
            layers.setdefault(name, Variable(name, [], is_layer=True)).nodes.append(node)
    return list(layers.values())


def find_carriers(graph: Graph, variables: Iterable[Variable], *, relays: bool) -> dict[int, Variable]:
    """Each variable's own nodes, and the nodes whose output is just its handle or its value."""
    carriers = {node: v for v in variables if not v.is_layer for node in v.nodes if node < len(graph)}
    queue = [(node, graph.ops[node] not in ("Variable", "VariableV2")) for node in carriers]
    for node, is_handle in queue:
        for consumer in graph.consumers[node]:
            op = graph.ops[consumer]
            forwards = op in ops.CARRIERS and graph.inputs[consumer][0] == node
            if (forwards or (relays and is_handle and op in ops.RELAYS)) and consumer not in carriers:
                carriers[consumer] = carriers[node]
                queue.append((consumer, is_handle and op != "ReadVariableOp"))
    return carriers


def is_resource(definition: NodeDef) -> bool:
    return dtype_of(definition) == "resource"


def _used_as_variable(graph: Graph, handle: int) -> bool:
    def onward(node: int) -> Iterable[int]:
        passes = node == handle or graph.ops[node] in ops.CARRIERS or graph.ops[node] in ops.RELAYS
        return graph.consumers[node] if passes else ()

    return any(
        ops.needs_variable(graph.ops[node]) or _only_reads(graph, node, handle)
        for node in walk(handle, onward)
    )


def _only_reads(graph: Graph, node: int, handle: int) -> bool:
    """TensorFlow marks the variables that a call only reads, which tells when its body is absent."""
    attrs, inputs = graph.definition(node).attr, graph.inputs[node]
    key = "_read_only_resource_inputs"
    if graph.ops[node] in ops.JUNCTIONS or key not in attrs:
        return False
    return any(0 <= position < len(inputs) and inputs[position] == handle for position in attrs[key].list.i)


def _storage(definition: NodeDef) -> tuple[str, ...]:
    """What makes two variable nodes one variable at run time; empty if nothing does."""
    shared_name = text_attr(definition, "shared_name")
    if not shared_name or shared_name == _ANONYMOUS:
        return ()
    return text_attr(definition, "container"), shared_name, definition.device


def _completed(stated: VariableFacts, graph: Graph, node: int) -> VariableFacts:
    definition = graph.definition(node)
    if definition.op in ops.ARGUMENTS:
        reads = [graph.definition(c) for c in graph.consumers[node] if graph.ops[c] == "ReadVariableOp"][:1]
        shape = output_shape(reads[0]) if reads else None
        typed = reads or [
            graph.definition(c) for c in graph.consumers[node] if ops.needs_variable(graph.ops[c])
        ]
        dtype = dtype_of(typed[0]) if typed else None
    else:
        shape, dtype = declared_shape(definition), dtype_of(definition)
    return replace(stated, shape=shape if stated.shape is None else stated.shape, dtype=stated.dtype or dtype)
