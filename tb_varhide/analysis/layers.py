"""The layer that a node belongs to: its scope, without the scopes that composite ops open."""

from __future__ import annotations

from tb_varhide.analysis import ops
from tb_varhide.analysis.flow import Flow
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.names import stem
from tb_varhide.model.scopes import ROOT


class Layers:
    def __init__(self, flow: Flow, expansion: Expansion) -> None:
        self._graph, self._scopes, self._calls = flow.graph, flow.scopes, expansion.calls
        owners = (flow.scopes.of_node[node] for node in flow.graph.with_op(ops.VARIABLES))
        self._owners = {flow.scopes.parents[scope] for scope in owners}
        self._computing: list[int] = flow.scopes.count(flow.active).tolist()
        self._layer_of_scope: dict[int, int] = {}

    def of(self, node: int) -> int:
        scope = self._scopes.of_node[node]
        if scope not in self._layer_of_scope:
            layers = (outer for outer in self._scopes.chain(scope) if not self.is_op_scope(outer))
            self._layer_of_scope[scope] = next(layers, ROOT)
        return self._layer_of_scope[scope]

    def is_op_scope(self, scope: int) -> bool:
        name = stem(self._scopes.leaves[scope])
        namesake = self._graph.index.get(self._scopes.paths[scope])
        if namesake is None:
            return name in ops.OP_SCOPES and scope not in self._owners
        op = self._graph.ops[namesake]
        if namesake in self._calls or op in ops.VARIABLES or op in ops.CARRIERS or ops.is_write(op):
            return True
        if scope in self._owners:
            return False
        # An op's helpers are in a scope of its name: `conv1d/ExpandDims` prepares for the op `conv1d`.
        is_helper = self._scopes.depths[scope] > 1 and (self._computing[scope] <= 1 or ops.is_layer_op(op))
        return is_helper or name in ops.OP_SCOPES or op.lower().startswith(name.lower())
