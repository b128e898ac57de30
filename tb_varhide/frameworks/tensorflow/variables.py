"""Which nodes are variables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.tensorflow import ops
from tb_varhide.model.graph import Graph, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.stored import VariableFacts
from tb_varhide.model.tensors import declared_shape, dtype_of, output_shape, text_attr
from tb_varhide.model.variables import Variable

# Every eagerly made variable has this shared name, which therefore shares nothing.
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
_SHARD = re.compile(r"(.+)/part_[0-9]+", re.DOTALL)  # of a partitioned variable


def find_variables(graph: Graph, facts: Mapping[str, VariableFacts]) -> list[Variable]:
    handles = [
        node
        for node in graph.with_op(ops.ARGUMENTS)
        if is_resource(graph.definition(node))
        and (graph.names[node] in facts or _used_as_variable(graph, node))
    ]
    replicas = {
        copy: graph.names[graph.inputs[node][0]]
        for node in graph.with_op(ops.REPLICATED)
        for copy in graph.inputs[node]
    }
    found: dict[tuple[str, ...], Variable] = {}
    for node in sorted(graph.with_op(ops.VARIABLES) + handles):
        name, definition = graph.names[node], graph.definition(node)
        stated = facts.get(name, VariableFacts())
        first_copy = stated.copy_of or replicas.get(node)
        identity = (first_copy,) if first_copy else _storage(definition) or (name,)
        if identity in found:
            found[identity].nodes.append(node)
        else:
            is_handle = definition.op in ops.ARGUMENTS
            known = _completed(stated, graph, node)
            found[identity] = Variable(
                stated.name or name, [node], known, definition.device or None, is_handle
            )
    return list(found.values())


def relays_of(graph: Graph, variables: Iterable[Variable]) -> list[int]:
    """The nodes that hand a variable's handle round a loop or out of a branch."""

    def onward(node: int) -> list[int]:
        if node < 0:
            return [n for variable in variables for n in variable.nodes if graph.ops[n] not in ops.REFERENCES]
        return [
            consumer
            for consumer in graph.consumers[node]
            if graph.ops[consumer] in ops.RELAYS
            or (ops.kind_of(graph.ops[consumer]) & (Kind.PASS | Kind.READ) == Kind.PASS)
        ]

    if not any(op in graph.by_op for op in ops.RELAYS):
        return []
    return [node for node in walk(-1, onward) if node >= 0 and graph.ops[node] in ops.RELAYS]


def is_resource(definition: NodeDef) -> bool:
    return dtype_of(definition) == "resource"


def _used_as_variable(graph: Graph, handle: int) -> bool:
    def onward(node: int) -> Iterable[int]:
        passes = node == handle or ops.kind_of(graph.ops[node]) & Kind.PASS or graph.ops[node] in ops.RELAYS
        return graph.consumers[node] if passes else ()

    return any(
        ops.needs_variable(graph.ops[node]) or _only_reads(graph, node, handle)
        for node in walk(handle, onward)
    )


def _only_reads(graph: Graph, node: int, handle: int) -> bool:
    """TensorFlow marks the variables that a call only reads, which tells when its body is absent."""
    attrs, inputs = graph.definition(node).attr, graph.inputs[node]
    key = "_read_only_resource_inputs"
    if ops.kind_of(graph.ops[node]) & Kind.JUNCTION or key not in attrs:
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
    shard = _SHARD.fullmatch(stated.name or graph.names[node])
    return replace(
        stated,
        shape=shape if stated.shape is None else stated.shape,
        dtype=stated.dtype or dtype,
        shard_of=stated.shard_of or (shard[1] if shard else None),
    )
