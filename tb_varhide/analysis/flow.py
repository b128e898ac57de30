"""What each node's value depends on: variables, the model's input, or both."""

from __future__ import annotations

from dataclasses import dataclass

from tb_varhide.analysis import ops
from tb_varhide.analysis.variables import Variable, is_resource
from tb_varhide.model.graph import Flags, Graph, spread
from tb_varhide.model.scopes import Scopes


@dataclass(frozen=True)
class Flow:
    graph: Graph
    scopes: Scopes
    carriers: dict[int, Variable]
    is_carrier: Flags
    weighted: Flags  # depends on a variable
    active: Flags  # depends on an input, or on a layer applied to something other than weights

    def feeding(self, targets: Flags, training: Flags) -> Flags:
        """The nodes whose value gets to one of `targets` before it is mixed with data or with `training`."""
        graph, walls = self.graph, self.active | training
        entries = graph.is_data & targets[graph.targets] & ~walls[graph.sources]
        return spread(set(graph.sources[entries].tolist()), graph.inputs, walls)


def trace_flow(graph: Graph, scopes: Scopes, carriers: dict[int, Variable]) -> Flow:
    is_carrier = graph.flags(carriers)
    weighted = spread(carriers, graph.consumers, walls=graph.flags(graph.with_op(ops.INITIALIZED_CHECKS)))
    inputs = [n for n in ops.nodes_where(graph, ops.is_input) if not is_resource(graph.definition(n))]
    applied = [
        node
        for node in ops.nodes_where(graph, ops.is_layer_op)
        if weighted[node] and not all(weighted[source] for source in _operands(graph, node))
    ]
    active = spread(inputs + applied, graph.consumers, walls=is_carrier)
    return Flow(graph, scopes, carriers, is_carrier, weighted, active)


def _operands(graph: Graph, node: int) -> tuple[int, ...]:
    first = 1 if "BackpropInput" in graph.ops[node] else 0  # input 0 is only the result's size
    return graph.inputs[node][first : first + 2]
