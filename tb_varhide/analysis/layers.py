"""The layer that a node belongs to: its scope, without the scopes that composite ops open."""

from __future__ import annotations

from tb_varhide.model.program import Program
from tb_varhide.model.scopes import ROOT


class Layers:
    def __init__(self, program: Program) -> None:
        self._scopes, self._op_scopes = program.scopes, program.op_scopes
        self._layer_of_scope: dict[int, int] = {}

    def of(self, node: int) -> int:
        return self.around(self._scopes.of_node[node])

    def around(self, scope: int) -> int:
        """The scope itself, if it is a layer."""
        if scope not in self._layer_of_scope:
            layers = (outer for outer in self._scopes.chain(scope) if outer not in self._op_scopes)
            self._layer_of_scope[scope] = next(layers, ROOT)
        return self._layer_of_scope[scope]

    def outside(self, scope: int) -> int:
        return self.around(self._scopes.parents[scope])

    def is_op_scope(self, scope: int) -> bool:
        return scope in self._op_scopes
