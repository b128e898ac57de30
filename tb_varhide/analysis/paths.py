"""The names of a scope apart from its own: that of its module, and that under which the picture folds it."""

from __future__ import annotations

from tb_varhide.analysis import Analysis
from tb_varhide.model.modules import Family
from tb_varhide.model.names import join
from tb_varhide.model.scopes import ROOT


class Paths:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._scopes = analysis, analysis.scopes
        self.numbered: dict[int, tuple[Family, int]] = {
            call: (family, number)
            for family in analysis.families
            for number, call in enumerate(family.calls, 1)
        }
        self._homes = {scope: f.home for f in analysis.families for scope in (*f.calls, *f.reentries)}
        self._modules = {ROOT: ""} | {scope: module.path for scope, module in analysis.program.calls.items()}
        self._folded = {ROOT: ""}

    def module(self, scope: int) -> str:
        """With each call named after its module, and the scopes of ops left out."""
        if scope not in self._modules:
            outer = self.module(self._scopes.parents[scope])
            is_op = self._analysis.layers.is_op_scope(scope)
            self._modules[scope] = outer if is_op else join(outer, self._name(scope))
        return self._modules[scope]

    def folded(self, scope: int) -> str:
        if scope not in self._folded:
            family, number = self.numbered.get(scope, (None, 0))
            call = f"/call_{number}" if family and len(family.calls) > 1 else ""
            self._folded[scope] = join(self.folded(self._scopes.parents[scope]), self._name(scope) + call)
        return self._folded[scope]

    def _name(self, scope: int) -> str:
        return self._scopes.leaves[self._homes.get(scope, scope)]
