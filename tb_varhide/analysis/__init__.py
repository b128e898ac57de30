"""Who uses each variable and how, and which scopes are one module. docs/analysis.md has the rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tb_varhide.analysis.families import counted_calls, find_families, variables_by_scope
from tb_varhide.analysis.flow import Flow, trace_flow
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.roles import Roles, assign_roles
from tb_varhide.analysis.usage import Usage, judge_all, weights_among
from tb_varhide.analysis.uses import Role, Use, UseFinder
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Flags, Graph
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.modules import Family, Holding
from tb_varhide.model.program import Program
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.scopes import Scopes
from tb_varhide.model.stored import ModelGraph
from tb_varhide.model.variables import Variable


@dataclass(frozen=True, eq=False)
class Analysis:
    program: Program
    flow: Flow
    layers: Layers
    finder: UseFinder
    usage: dict[Variable, Usage]
    roles: Roles
    used_in: dict[int, list[Variable]]  # by scope
    stated_calls: dict[int, ModuleFacts]  # those that count, by scope
    families: list[Family]

    @property
    def model(self) -> ModelGraph:
        return self.program.source

    @property
    def top_level(self) -> Graph:
        return self.program.top_level

    @property
    def expansion(self) -> Expansion:
        return self.program.expansion

    @property
    def expansion_failure(self) -> str | None:
        return self.program.expansion.failure

    @property
    def failed_scope(self) -> int | None:
        """The call that raised, where a model is recorded up to there."""
        failure = self.program.recording.failure
        return self.scopes.index.get(failure.scope) if failure else None

    @property
    def graph(self) -> Graph:
        return self.program.graph

    @property
    def scopes(self) -> Scopes:
        return self.program.scopes

    @property
    def kinds(self) -> Kinds:
        return self.program.kinds

    @cached_property
    def in_model(self) -> Flags:
        """The forward nodes that do more than carry a variable."""
        flags: Flags = (self.roles == Role.FORWARD) & ~self.program.is_carrier
        return flags

    @cached_property
    def computes(self) -> Flags:
        """The forward nodes that depend on the model's input."""
        flags: Flags = (self.roles == Role.FORWARD) & self.flow.active
        return flags

    @cached_property
    def holdings(self) -> dict[int, list[Holding]]:
        """By scope: its variables, and the modules called in it whose weights the graph does not list."""
        unlisted: dict[int, dict[Holding, None]] = defaultdict(dict)
        for call, module in self.stated_calls.items():
            for scope in self.scopes.chain(call) if module.unlisted_weights else ():
                unlisted[scope][module] = None
        return {s: [*self.used_in.get(s, ()), *unlisted.get(s, ())] for s in {**self.used_in, **unlisted}}

    def weights_among(self, holdings: Iterable[Holding]) -> frozenset[Holding]:
        holdings = frozenset(holdings)
        variables = [holding for holding in holdings if isinstance(holding, Variable)]
        return holdings.difference(variables) | weights_among(variables, self.usage)

    def uses_of(self, variable: Variable) -> list[Use]:
        """Its forward uses, and the other ops that take it, each in its role."""
        usage, uses = self.usage[variable], []
        counted = {node for use in usage.forward for node in (use.node, use.tap)}
        for tap in self.finder.taps(variable):
            role = Role.GRADIENT if self.kinds.has(tap, Kind.STORE) else Role(self.roles[tap])
            if usage.kind == "optimizer" and role in (Role.FORWARD, Role.GRADIENT):
                role = Role.UPDATE
            elif role == Role.FORWARD and self.finder.penalties[tap]:
                role = Role.REGULARIZER
            if tap not in counted and role not in (Role.FORWARD, Role.METRIC):
                uses.append(Use(role, tap, tap))
        return sorted(usage.forward + uses, key=lambda use: use.node)


def analyze(program: Program) -> Analysis:
    flow, layers = trace_flow(program), Layers(program)
    finder = UseFinder(program, flow, layers)
    usage = judge_all(program, flow, layers, finder)
    roles = assign_roles(program, flow, layers, usage)
    used_in = variables_by_scope(program.scopes, usage)
    calls = counted_calls(program, used_in)
    families = find_families(program, usage, used_in, calls)
    return Analysis(program, flow, layers, finder, usage, roles, used_in, calls, families)
