"""How the weights change: which optimizer writes each, and which follow others as copies or averages."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.uses import Role
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Module
from tb_varhide.model.names import leaf, outwards, stem
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable

UNNAMED_OPTIMIZER = "(unnamed)"


@dataclass(frozen=True)
class Copy:
    source: Variable
    target: Variable
    is_average: bool


@dataclass(frozen=True)
class Following:
    """Copies, told of the outermost module whose weights all follow others."""

    source: Module
    target: Module
    copies: list[Copy]


class Training:
    def __init__(
        self, analysis: Analysis, modules: Mapping[str, Module], owners: Mapping[Variable, Module]
    ) -> None:
        self._analysis, self._modules, self._owners = analysis, modules, owners

    @cached_property
    def copies(self) -> list[Copy]:
        usage = self._analysis.usage
        return [
            Copy(source, target, how.writes.from_itself)
            for target, how in usage.items()
            if how.kind == "weight" and not how.writes.from_product
            for source, writes in how.writes.sources.items()
            if usage[source].kind == "weight" and not set(writes).issubset(how.writes.steps)
        ]

    @cached_property
    def followings(self) -> list[Following]:
        usage, owners = self._analysis.usage, self._owners
        targets = {copy.target for copy in self.copies}
        others = {owners[v].path for v in owners if v not in targets and usage[v].kind == "weight"}
        mixed = {outer for path in others for outer in outwards(path)}
        by_target: dict[str, list[Copy]] = defaultdict(list)
        for copy in self.copies:
            around, apart = outwards(owners[copy.target].path), outwards(owners[copy.source].path)
            by_target[[around[0], *(p for p in around if p not in mixed and p not in apart)][-1]].append(copy)
        return [
            Following(self._around_sources(some), self._modules[p], some) for p, some in by_target.items()
        ]

    @cached_property
    def optimizers(self) -> dict[Variable, list[str]]:
        """By weight, for those that any optimizer writes."""
        analysis, program, scopes = self._analysis, self._analysis.program, self._analysis.scopes
        stated = {scope: leaf(m.path) for scope, m in program.calls.items() if m.is_optimizer}
        model = analysis.computes & analysis.flow.weighted
        # Where the backward pass has no scope of its own, an optimizer's arithmetic counts as part of it.
        backward = (analysis.roles == Role.GRADIENT) & bool(program.backward.nodes)
        foreign = scopes.count(model | backward)
        updates = analysis.roles == Role.UPDATE
        updating = set(scopes.holding(updates & ~analysis.kinds.flags(Kind.CONSTANT | Kind.WAIT)))
        updating |= {s for s in scopes.holding(updates) if program.namesake(s) is not None}

        @cache
        def applier(scope: int) -> int:
            """The stated call, or else the outermost scope with ops of its own and none of the model's."""
            around = list(scopes.chain(scope))
            own = [s for s in around if s in stated] or [
                s
                for s in around
                if s in updating and not foreign[s] and program.namesake(s) not in program.expansion.calls
            ]
            return own[-1] if own else ROOT

        def scope_of(node: int) -> int:
            return applier(scopes.of_node[node])

        written: dict[int, set[Variable]] = defaultdict(set)
        for variable, usage in analysis.usage.items():
            for write in usage.writes.updates if usage.kind == "optimizer" else usage.writes.steps:
                written[scope_of(write)].add(variable)
            for tap in analysis.finder.taps(variable) if usage.kind == "optimizer" else ():
                written[scope_of(tap)].add(variable)
        # One optimizer that is applied twice has two scopes, with the same weights, counter and slots.
        first: dict[tuple[str, frozenset[Variable]], str] = {}
        names = {ROOT: UNNAMED_OPTIMIZER}
        for scope in sorted(written.keys() - {ROOT}, key=scopes.paths.__getitem__):
            key = stem(scopes.leaves[scope]), frozenset(written[scope])
            names[scope] = first.setdefault(key, scopes.paths[scope])
        names |= stated
        return {
            variable: sorted({names[s] for s in map(scope_of, usage.writes.steps)})
            for variable, usage in analysis.usage.items()
            if usage.kind == "weight" and usage.trained
        }

    @cached_property
    def has_several_optimizers(self) -> bool:
        return len({name for names in self.optimizers.values() for name in names}) > 1

    def optimizers_of(self, variables: list[Variable]) -> list[str]:
        """By the names that a user knows: those of the attributes that hold them, where that is stated."""
        names = {name for variable in variables for name in self.optimizers.get(variable, ())}
        return sorted(self.holders.get(name, name) for name in names)

    @cached_property
    def stated_optimizers(self) -> list[ModuleFacts]:
        return [module for module in self._analysis.program.recording.modules if module.is_optimizer]

    @cached_property
    def holders(self) -> dict[str, str]:
        """By the optimizer's own name. A name that would stand for two optimizers goes to neither."""
        held = {leaf(module.path): module.holder for module in self.stated_optimizers if module.holder}
        holding = Counter(held.values())
        return {name: holder for name, holder in held.items() if holding[holder] == 1}

    def _around_sources(self, copies: list[Copy]) -> Module:
        around = (set(outwards(self._owners[copy.source].path)) for copy in copies)
        return self._modules[max(set.intersection(*around), key=len)]
