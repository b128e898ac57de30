"""How often each module is called. Calls are counted here alone, from the uses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.counting import computations, grouped, manner, per_run, repeats
from tb_varhide.analysis.paths import Paths
from tb_varhide.analysis.usage import weights_among
from tb_varhide.analysis.uses import Use
from tb_varhide.model.graph import walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Module
from tb_varhide.model.names import is_within, leaf, stem
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable


class Calls:
    """Fills in each module's `sites` and `calls`, and keeps the uses that are no call of the owner."""

    def __init__(self, analysis: Analysis, paths: Paths) -> None:
        self._analysis, self._paths = analysis, paths
        self._program, self._scopes, self._usage = analysis.program, analysis.scopes, analysis.usage
        self.borrowed: dict[Variable, list[Use]] = defaultdict(list)
        self._uses_in: dict[int, dict[Variable, list[Use]]] = defaultdict(lambda: defaultdict(list))
        self._first_use: dict[int, Use] = {}
        for variable, usage in analysis.usage.items():
            for use in usage.forward if usage.is_of_model else ():
                self._uses_in[use.layer][variable].append(use)
                self._first_use.update(
                    dict.fromkeys(self._scopes.chain(use.layer), use) if use.branches else {}
                )
        self._scopes_of: dict[str, list[int]] = defaultdict(list)
        self._like: dict[tuple[str, frozenset[Variable]], list[int]] = defaultdict(list)
        for scope in sorted({*analysis.used_in, *analysis.stated_calls}):
            if not analysis.layers.is_op_scope(scope):
                self._scopes_of[paths.module(scope)].append(scope)
                if scope not in self._program.calls:
                    self._like[stem(self._scopes.leaves[scope]), self._weights_under(scope)].append(scope)
        self._reentries = {scope for family in analysis.families for scope in family.reentries}
        self._used = {v for v, usage in analysis.usage.items() if usage.is_of_model and usage.forward}
        self._entries = {ROOT: 1}
        self._direct: dict[int, frozenset[Variable]] = {}

    def count(self, module: Module) -> None:
        """The modules inside it must be counted already."""
        stated = [scope for scope in self._scopes_of[module.path] if scope in self._program.calls]
        weights = weights_among((v for v in module.own if self._usage[v].forward), self._usage)
        if stated:
            self._count_stated(module, stated)
        elif weights:
            self._count_owner(module, weights)
        else:
            self._count_holder(module)

    def entries(self, scope: int) -> int:
        """How many calls went into this one scope. A repeated call may have no scope of its own."""
        if scope not in self._entries:
            self._entries[scope] = 1 if scope in self._program.calls else self._count_entries(scope)
        return self._entries[scope]

    def _count_stated(self, module: Module, calls: list[int]) -> None:
        module.sites = dict.fromkeys(calls, 1)
        in_branches = [self._first_use[scope] for scope in calls if self._is_in_branch(scope)]
        module.calls = len(calls) - len(in_branches) + per_run(in_branches, len)
        for variable in module.own:
            for use in self._usage[variable].forward:
                # A recurrent layer may apply its cell's weights itself.
                is_outer = use.layer != ROOT and is_within(module.path, self._paths.module(use.layer))
                if module.sites.keys().isdisjoint(self._scopes.chain(use.layer)) and not (
                    is_outer and self._usage[variable].computations <= module.calls
                ):
                    self.borrowed[variable].append(use)

    def _is_in_branch(self, scope: int) -> bool:
        """Whether the call lies within a branch, and does not merely hold one."""
        use = self._first_use.get(scope)
        return use is not None and not self._scopes.contains(scope, self._scopes.of_node[use.branches[0][0]])

    def _count_owner(self, module: Module, weights: frozenset[Variable]) -> None:
        by_site: dict[int, dict[Variable, list[Use]]] = defaultdict(dict)
        sites: dict[int, int] = {}
        for variable in (variable for variable in module.own if self._usage[variable].forward):
            calling = self._calling_uses(module, variable)
            for use in calling:
                if use.layer not in sites:
                    sites[use.layer] = self._site(module, use.layer, weights)
            for site, uses in grouped(calling, lambda use: sites[use.layer]).items():
                by_site[site][variable] = uses
        for site, used in sorted(by_site.items()):
            if counts := [repeats(self._program, used[variable]) for variable in weights.intersection(used)]:
                module.sites[site] = 0 if site in self._reentries else self._with_inner(site, min(counts))
        only_lends = module.facts is not None and not by_site
        module.calls = 0 if only_lends else self._bounded(sum(module.sites.values()), weights)

    def _calling_uses(self, module: Module, variable: Variable) -> list[Use]:
        """A layer elsewhere calls the module if it does the same with the same weights, and else borrows."""
        by_layer = grouped(self._usage[variable].forward, lambda use: use.layer)
        paths = {layer: self._paths.module(layer) for layer in by_layer}
        at_home = [layer for layer, path in paths.items() if is_within(path, module.path)]
        if len(at_home) == len(by_layer):
            return self._usage[variable].forward
        name = stem(leaf(module.path))
        namesakes = [layer for layer, path in paths.items() if name in map(stem, path.split("/"))]
        outer = [layer for layer, path in paths.items() if is_within(module.path, path)]
        usual = at_home or outer[:1] or ([] if module.facts else namesakes or list(by_layer))
        first = self.first_of(use for layer in usual for use in by_layer[layer]) if usual else None

        def is_call(layer: int) -> bool:
            if first is None or self._weights_in(layer) != self._weights_in(first.layer):
                return False
            same_work = manner(self._program, by_layer[layer][0]) == manner(self._program, first)
            return same_work or layer == first.layer or leaf(paths[layer]) == leaf(paths[first.layer])

        calling = {*at_home, *filter(is_call, by_layer)}
        self.borrowed[variable] += [use for use in self._usage[variable].forward if use.layer not in calling]
        return [use for use in self._usage[variable].forward if use.layer in calling]

    def first_of(self, uses: Iterable[Use]) -> Use:
        """In the order of the flow, which the order of a file's nodes cannot change."""
        some, graph = list(uses), self._program.graph
        if len({self._paths.module(use.layer) for use in some}) == 1:
            return some[0]
        return min(some, key=lambda use: (graph.depths[use.node], self._program.places[use.node]))

    def _site(self, module: Module, layer: int, weights: frozenset[Variable]) -> int:
        """The module's own scope around the layer, or else the innermost that uses all its weights."""
        around = [s for s in self._scopes.chain(layer) if not self._analysis.layers.is_op_scope(s)]
        own = (scope for scope in around if self._paths.module(scope) == module.path)
        whole = (scope for scope in around if module.path and weights.issubset(self._analysis.used_in[scope]))
        return next(own, None) or next(whole, ROOT)

    def _count_holder(self, module: Module) -> None:
        inside = set(module.variables)
        own = [
            self._past_conditional(s, inside)
            for s in self._scopes_of[module.path]
            if not inside.isdisjoint(self._analysis.used_in.get(s, ()))
        ]
        if not own:
            module.calls = min((child.calls for child in module.children if child.calls), default=0)
            if module.facts and inside >= self._used:
                module.calls = min(module.calls, 1)  # a model whose own step calls its parts
            return
        weights = self._weights_under(own[0])
        sites = {*own, *self._like[stem(self._scopes.leaves[own[0]]), weights]}
        sites = {s for s in sites if sites.isdisjoint(self._scopes.chain(self._scopes.parents[s]))}
        module.sites = {s: 0 if s in self._reentries else self.entries(s) for s in sorted(sites)}
        module.calls = self._bounded(sum(module.sites.values()), weights)

    def _past_conditional(self, scope: int, held: set[Variable]) -> int:
        """A conditional and a module may have one name. Then a namesake within a branch is the call."""
        analysis, scopes = self._analysis, self._scopes
        if not any(analysis.kinds.has(node, Kind.SWITCH) for node in scopes.nodes[scope]):
            return scope
        namesakes = (
            inner
            for inner in walk(scope, scopes.children.__getitem__)
            if inner != scope
            and stem(scopes.leaves[inner]) == stem(scopes.leaves[scope])
            and not analysis.layers.is_op_scope(inner)
            and not held.isdisjoint(analysis.used_in.get(inner, ()))
        )
        return min(namesakes, key=lambda inner: (scopes.depths[inner], scopes.paths[inner]), default=scope)

    def _bounded(self, calls: int, weights: Iterable[Variable]) -> int:
        """Of a conditional only one branch runs. And so a module that is called twice shares its weights."""
        return min(max(calls, 1), *(self._usage[variable].computations for variable in weights))

    def _count_entries(self, scope: int) -> int:
        """A scope was entered n times if everything in it happens n times over."""
        analysis, scopes = self._analysis, self._scopes
        if own := self._weights_in(scope):
            return self._with_inner(scope, min(repeats(self._program, self._uses_in[scope][v]) for v in own))

        def through_ops(inner: int) -> tuple[int, ...]:
            return scopes.children[inner] if inner == scope or analysis.layers.is_op_scope(inner) else ()

        layers = [s for s in walk(scope, through_ops) if s != scope and not analysis.layers.is_op_scope(s)]
        called: Counter[str] = Counter()
        for layer in filter(analysis.used_in.__contains__, layers):
            called[scopes.leaves[layer]] += self.entries(layer)
        times = min(called.values(), default=1)
        if times == 1 or (scopes.depths[scope] == 1 and len(called) == 1):
            return 1  # a model that only calls one layer twice is itself called once
        weightless = [scope, *(layer for layer in layers if layer not in analysis.used_in)]
        ops = Counter(
            (scopes.leaves[layer], analysis.graph.ops[node])
            for layer in weightless
            for node in scopes.nodes[layer]
            if analysis.computes[node]
        )
        return 1 if any(count % times for count in (*called.values(), *ops.values())) else times

    def _with_inner(self, scope: int, times: int) -> int:
        """A scope that applies its own weights so many times was called no more often than a layer in it.

        With `h = x @ w`, `h = inner(h)` and `y = h @ w`, it is called once, and uses `w` twice in that call.
        """
        if times < 2 or scope == ROOT:
            return times
        inner: dict[Variable, list[Use]] = defaultdict(list)
        for layer in walk(scope, self._scopes.children.__getitem__):
            for variable, uses in self._uses_in.get(layer, {}).items():
                inner[variable] += uses
        weights = weights_among(inner, self._usage)
        return min([times, *(computations(self._program, inner[variable]) for variable in weights)])

    def _weights_in(self, layer: int) -> frozenset[Variable]:
        """What the layer's own ops use."""
        if layer not in self._direct:
            self._direct[layer] = weights_among(self._uses_in.get(layer, ()), self._usage)
        return self._direct[layer]

    def _weights_under(self, scope: int) -> frozenset[Variable]:
        return weights_among(self._analysis.used_in[scope], self._usage)
