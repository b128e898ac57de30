"""How often each scope is called, and the name that all calls of one module have in common."""

from __future__ import annotations

import math
from collections import Counter, defaultdict

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.counting import repeats
from tb_varhide.analysis.modules import Module
from tb_varhide.analysis.uses import Use
from tb_varhide.analysis.variables import Variable
from tb_varhide.model.graph import walk
from tb_varhide.model.names import join
from tb_varhide.model.scopes import ROOT


class Calls:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._scopes = analysis, analysis.scopes
        self.numbered: dict[int, tuple[Module, int]] = {
            call: (module, number)
            for module in analysis.modules
            for number, call in enumerate(module.calls, 1)
        }
        self.uses_in: dict[int, dict[Variable, list[Use]]] = defaultdict(lambda: defaultdict(list))
        for variable, usage in analysis.usage.items():
            for use in usage.forward:
                self.uses_in[use.layer][variable].append(use)
        self._paths = {ROOT: ""}
        self._entries = {ROOT: 1}

    def is_layer(self, scope: int) -> bool:
        return scope in self.uses_in or not self._analysis.layers.is_op_scope(scope)

    def module_path(self, scope: int) -> str:
        """The scope's path with each call named after its module, and the scopes of ops left out."""
        if scope not in self._paths:
            named = self.numbered[scope][0].home if scope in self.numbered else scope
            outer = self.module_path(self._scopes.parents[scope])
            self._paths[scope] = join(outer, self._scopes.leaves[named]) if self.is_layer(scope) else outer
        return self._paths[scope]

    def weights_in(self, layer: int) -> frozenset[Variable]:
        """What the layer's own ops use; its state only if it has no weights."""
        return self._analysis.weights_among(self.uses_in.get(layer, ()))

    def entries(self, scope: int) -> int:
        """How many calls went into this one scope. tf-keras gives a repeated call no scope of its own."""
        if scope not in self._entries:
            self._entries[scope] = self._count_entries(scope)
        return self._entries[scope]

    def _count_entries(self, scope: int) -> int:
        analysis, scopes = self._analysis, self._scopes
        own = self.weights_in(scope)
        counts = [min(repeats(analysis.graph, self.uses_in[scope][v]) for v in own)] if own else []
        if counts == [1]:
            return 1

        def through_ops(inner: int) -> tuple[int, ...]:
            return scopes.children[inner] if inner == scope or not self.is_layer(inner) else ()

        layers = [inner for inner in walk(scope, through_ops) if inner != scope and self.is_layer(inner)]
        by_name: Counter[str] = Counter()
        for layer in layers:
            if layer in analysis.used_in:
                by_name[scopes.leaves[layer]] += self.entries(layer)
        if own:
            return math.gcd(*counts, *by_name.values())
        if math.gcd(*by_name.values()) <= 1 or (scopes.depths[scope] == 1 and len(by_name) == 1):
            return 1  # a model that only calls one layer twice is itself called once
        for layer in layers:
            if layer not in analysis.used_in and (times := self._repeated_ops(layer)):
                by_name[scopes.leaves[layer]] += times
        return math.gcd(*by_name.values(), self._repeated_ops(scope))

    def _repeated_ops(self, scope: int) -> int:
        """Without weights, all that tells of n calls is that every op type comes n times."""
        analysis = self._analysis
        nodes = (n for n in self._scopes.nodes[scope] if analysis.computes[n])
        return math.gcd(*Counter(analysis.graph.ops[node] for node in nodes).values())
