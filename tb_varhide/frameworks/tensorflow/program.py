"""A TensorFlow graph in the terms of the analysis."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from tb_varhide.frameworks.tensorflow import ops
from tb_varhide.frameworks.tensorflow.blind_spots import closed_ops
from tb_varhide.frameworks.tensorflow.costs import cost_table
from tb_varhide.frameworks.tensorflow.cuts import find_cuts
from tb_varhide.frameworks.tensorflow.expand import expand
from tb_varhide.frameworks.tensorflow.gradients import find_backward
from tb_varhide.frameworks.tensorflow.hoisted import Hoisted
from tb_varhide.frameworks.tensorflow.op_scopes import OpScopes
from tb_varhide.frameworks.tensorflow.results import find_results
from tb_varhide.frameworks.tensorflow.settings import op_settings
from tb_varhide.frameworks.tensorflow.variables import find_variables, is_resource, relays_of
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.program import Program, with_calls
from tb_varhide.model.recording import BlindSpot, Recording, marked_calls
from tb_varhide.model.stored import ModelGraph
from tb_varhide.model.variables import Variable, find_carriers

_NAME = "tensorflow"


def recognizes(graph: Graph, recording: Recording | None) -> bool:
    """GraphDef is TensorFlow's own format, so it takes any graph that names no other framework."""
    return recording is None or recording.framework == _NAME


def read(source: ModelGraph, top_level: Graph, recording: Recording | None) -> Program:
    expansion = expand(top_level)
    graph = expansion.graph
    kinds = Kinds(graph, ops.kind_of)
    kinds.set([n for n in graph.with_op(ops.ARGUMENTS) if is_resource(graph.definition(n))], Kind.NONE)
    variables = find_variables(graph, source.variables)
    carriers = find_carriers(graph, kinds, variables, set(relays_of(graph, variables)))
    boxes = (graph.names[node] for node in sorted(expansion.calls.keys() - expansion.dissolved))
    scopes, calls = with_calls(graph.names, marked_calls(graph, recording) if recording else (), boxes)

    closed = dict(closed_ops(expansion, kinds, graph.flags(carriers)))
    kinds.set(list(closed), Kind.OPAQUE)
    backward = find_backward(graph, scopes)
    cuts = partial(find_cuts, graph, backward, is_recorded=recording is not None)
    recording = recording or Recording(_NAME)
    blind_spots = (*recording.blind_spots, *(BlindSpot(graph.names[n], why) for n, why in closed.items()))
    is_trace = any(variable.is_handle for variable in variables)
    return Program(
        source,
        top_level,
        expansion,
        kinds,
        variables,
        carriers,
        graph.names,
        scopes,
        replace(recording, blind_spots=blind_spots),
        calls,
        OpScopes(expansion, scopes, kinds, calls),
        backward,
        cuts,
        partial(cost_table, expansion),
        partial(op_settings, graph),
        find_results(top_level, expansion, scopes, source.outputs, is_trace=is_trace),
        _initializers(graph, kinds, carriers),
        partial(_settings, graph),
        partial(_bounds, graph),
        Hoisted(expansion, kinds, scopes, backward).branches,
    )


def _initializers(graph: Graph, kinds: Kinds, carriers: dict[int, Variable]) -> list[int]:
    """A variable's own `Assign`, and those through which a session loads a value from outside."""

    def initializes(node: int, target: int, value: int) -> bool:
        variable = carriers.get(target)
        if variable is None or variable.is_handle:
            return False
        is_own = graph.names[node] == graph.names[variable.nodes[0]] + "/Assign"
        return is_own or (kinds.has(value, Kind.INPUT) and graph.ops[value] in ops.ARGUMENTS)

    assigns = (node for node in kinds.nodes(Kind.ASSIGN) if len(graph.inputs[node]) > 1)
    return [node for node in assigns if initializes(node, *graph.inputs[node][:2])]


def _settings(graph: Graph, node: int) -> tuple[str, ...]:
    if "MatMul" not in graph.ops[node]:
        return ()
    attrs = graph.definition(node).attr
    keys = ("transpose_a", "transpose_b", "adj_x", "adj_y")
    return tuple(f"{key}=True" for key in keys if key in attrs and attrs[key].b)


def _bounds(graph: Graph, node: int) -> Hashable:
    bounds = (graph.definition(source).attr for source in graph.inputs[node][1:])
    return tuple(attrs["value"].SerializeToString() for attrs in bounds if "value" in attrs)
