"""Which nodes are variables, who uses each and how, and which scopes are calls of one module."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from tb_varhide.analysis import ops
from tb_varhide.analysis.flow import Flow, trace_flow
from tb_varhide.analysis.gradients import find_backward
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.modules import Module, find_modules, variables_by_scope
from tb_varhide.analysis.roles import Roles, assign_roles
from tb_varhide.analysis.usage import Usage, judge_all, weights_among
from tb_varhide.analysis.uses import UseFinder
from tb_varhide.analysis.variables import Variable, find_carriers, find_layers, find_variables
from tb_varhide.analysis.writes import Role, classify_writes
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.tensorflow.expand import expand
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Flags, Graph, index_graph, spread
from tb_varhide.model.scopes import Scopes
from tb_varhide.model.stored import LAYER_ATTR, ModelGraph


@dataclass(frozen=True, eq=False)
class Analysis:
    """Node numbers are those of `graph`: the nodes of `top_level`, then those of the expanded calls."""

    model: ModelGraph
    top_level: Graph
    expansion: Expansion
    expansion_failure: str | None
    flow: Flow
    layers: Layers
    roles: Roles
    usage: dict[Variable, Usage]
    used_in: dict[int, list[Variable]]  # by scope
    modules: list[Module]

    @property
    def graph(self) -> Graph:
        return self.flow.graph

    @property
    def scopes(self) -> Scopes:
        return self.flow.scopes

    @cached_property
    def in_model(self) -> Flags:
        """The forward nodes that do more than carry a variable."""
        flags: Flags = (self.roles == Role.FORWARD) & ~self.flow.is_carrier
        return flags

    @cached_property
    def computes(self) -> Flags:
        """The forward nodes that depend on the model's input."""
        flags: Flags = (self.roles == Role.FORWARD) & self.flow.active
        return flags

    def weights_among(self, variables: Iterable[Variable]) -> frozenset[Variable]:
        return weights_among(variables, self.usage)


def analyze(model: ModelGraph) -> Analysis:
    top_level = index_graph(model.graph_def, model.outputs)
    try:
        expansion, failure = expand(top_level), None
    except VarhideError as error:
        expansion, failure = Expansion(top_level), str(error)
    graph = expansion.graph
    # A layer graph that was written to a file is a plain GraphDef when it is read again.
    has_layers = any(LAYER_ATTR in graph.definition(nodes[0]).attr for nodes in graph.by_op.values())
    model = replace(model, kind="layers") if has_layers else model
    variables = find_layers(graph) if has_layers else find_variables(graph, model.variables)
    layer_calls = [node for variable in variables if variable.is_layer for node in variable.nodes]
    boxes = [*(expansion.calls.keys() - expansion.dissolved), *layer_calls]
    scopes = Scopes(graph.names, extra=(graph.names[node] for node in sorted(boxes)))

    flow = trace_flow(graph, scopes, find_carriers(graph, variables, relays=True))
    layers = Layers(flow, expansion)
    backward = find_backward(flow)
    restored = spread(graph.with_op(ops.RESTORES), graph.consumers, walls=flow.is_carrier)
    writes = classify_writes(flow, layers, backward, restored)
    roles = assign_roles(flow, layers, backward, writes, restored, expansion)
    if model.kind == "layers":
        roles[:] = 0  # a layer's class name says nothing about training
    finder = UseFinder(flow, layers, roles, expansion)
    usage = judge_all(flow, {variable: finder.uses_of(variable) for variable in variables}, writes)
    used_in = variables_by_scope(scopes, usage)
    modules = find_modules(flow, layers, expansion, usage, used_in)
    return Analysis(model, top_level, expansion, failure, flow, layers, roles, usage, used_in, modules)
