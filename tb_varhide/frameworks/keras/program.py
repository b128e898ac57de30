"""A Keras layer graph, in which each node is one call of a layer, or a weight."""

from __future__ import annotations

import json
from dataclasses import replace

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.keras.classes import INPUT_LAYER
from tb_varhide.frameworks.keras.costs import cost_table
from tb_varhide.frameworks.keras.unrecorded import leaf_calls, model_calls
from tb_varhide.frameworks.recorded import recorded_program
from tb_varhide.frameworks.settings import plain_settings
from tb_varhide.model.costs import CostTable
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program, with_calls
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import LAYER_ATTR, ModelGraph

FRAMEWORK = "keras"

# A file may leave out a model's input, and its first layer computes all the same.
_LAYER = Kind.APPLY | Kind.LAYER
_KINDS = {INPUT_LAYER: Kind.INPUT, "Subtract": _LAYER | Kind.DIFFERENCE, "Dot": _LAYER | Kind.DIFFERENCE}


def recognizes(graph: Graph, recording: Recording | None) -> bool:
    if recording is not None:
        return recording.framework == FRAMEWORK
    return any(LAYER_ATTR in graph.definition(nodes[0]).attr for nodes in graph.by_op.values())


def read(source: ModelGraph, graph: Graph, recording: Recording | None) -> Program:
    # A layer graph that was written to a file is a plain GraphDef when it is read again.
    source = replace(source, kind="layers")
    if recording is not None:
        return _with_layer_tables(recorded_program(source, graph, recording, _kind_of))
    leaves, blind_spots = leaf_calls(graph)
    by_path = model_calls(leaves) | leaves
    modules = tuple(dict.fromkeys(by_path.values()))
    derived = Recording(FRAMEWORK, modules, blind_spots=tuple(blind_spots))
    scopes, calls = with_calls(graph.names, by_path.items())
    program = replace(recorded_program(source, graph, derived, _kind_of), scopes=scopes, calls=calls)
    return _with_layer_tables(program)


def _with_layer_tables(program: Program) -> Program:
    graph, recording = program.graph, program.recording

    def costs() -> CostTable:
        weighted = {graph.ops[node] for weight in program.carriers for node in graph.consumers[weight]}
        unlisted = {module.class_name or "" for module in recording.modules if module.unlisted_weights}
        closed = {graph.ops[graph.index[s.scope]] for s in recording.blind_spots if s.scope in graph.index}
        return cost_table(frozenset(weighted | unlisted | closed))

    return replace(program, costs=costs, op_settings=lambda node: _config(graph.definition(node)))


def _config(layer: NodeDef) -> dict[str, str]:
    """As a live layer states it."""
    config = {}
    for key, attr in sorted(layer.attr.items()):
        if (field := attr.WhichOneof("value")) in ("b", "i", "s"):
            config[key] = _decoded(attr.s.decode(errors="replace")) if field == "s" else getattr(attr, field)
    return dict(setting.split("=", 1) for setting in plain_settings(config))


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):  # a plain word, or a value that was cut
        return text


def _kind_of(class_name: str) -> Kind:
    return _KINDS.get(class_name, _LAYER)
