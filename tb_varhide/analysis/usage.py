"""The verdict on each variable: its kind, its forward uses, and whether it is shared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from tb_varhide.analysis.counting import computations, grouped, per_run, repeats
from tb_varhide.analysis.flow import Flow
from tb_varhide.analysis.kinds import classify
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.uses import Use, UseFinder
from tb_varhide.analysis.writes import Writes, trace_writes
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.stored import VariableKind
from tb_varhide.model.variables import Variable


@dataclass(frozen=True)
class Usage:
    kind: VariableKind
    forward: list[Use]
    computations: int
    writes: Writes

    @property
    def shared(self) -> bool:
        return self.computations > 1

    @property
    def trained(self) -> bool:
        return bool(self.writes.steps)

    @property
    def is_of_model(self) -> bool:
        return self.kind in ("weight", "state")


def judge_all(program: Program, flow: Flow, layers: Layers, finder: UseFinder) -> dict[Variable, Usage]:
    meetings = {variable: _applied(flow, finder.meetings(variable)) for variable in program.variables}
    writes = trace_writes(program, flow, lambda variable: bool(meetings[variable]))
    kinds = classify(program, flow, layers, meetings, writes)

    forward: dict[Variable, list[Use]] = {}
    for variable, kind in kinds.items():
        if kind in ("state", "metric"):  # updating it is what the calls do with it
            updates = set(writes[variable].updates)
            if meetings[variable]:  # a target network only reads the statistics that are copied to it
                updates.difference_update(writes[variable].copies)
            uses = meetings[variable] + [use for use in finder.takers(variable) if use.node in updates]
            forward[variable] = sorted(uses, key=lambda use: use.node)
        elif kind == "weight":
            forward[variable] = meetings[variable] or _without_data(program, flow, finder, variable)
    state = [variable for variable in forward if kinds[variable] != "weight"]
    counts = _count_state(program, forward, state)
    counts |= {variable: computations(program, forward[variable]) for variable in forward.keys() - state}
    return {v: Usage(kind, forward.get(v, []), counts.get(v, 0), writes[v]) for v, kind in kinds.items()}


def _applied(flow: Flow, meetings: list[Use]) -> list[Use]:
    """Dead code counts only where there is nothing else: then the graph does not say what it is run for."""
    applied = [use for use in meetings if flow.applied[use.node]]
    return applied or [use for use in meetings if not flow.live[use.node]]


def _without_data(program: Program, flow: Flow, finder: UseFinder, variable: Variable) -> list[Use]:
    """With no data in sight, the variable itself is what the graph computes on."""
    jobs = Kind.WRITE | Kind.SAVE | Kind.SUMMARY | Kind.CHECK | Kind.STORE
    return [
        use
        for use in finder.takers(variable)
        if flow.weighted[use.node] and flow.serves[use.node] and not flow.after_gradient[use.node]
        if not (program.kinds.has(use.node, jobs) or (finder.penalties[use.node] and flow.active.any()))
    ]


def _count_state(
    program: Program, forward: Mapping[Variable, list[Use]], state: list[Variable]
) -> dict[Variable, int]:
    """One call touches its state many times, so the weights of the layer tell its calls better."""
    scopes = program.scopes
    state_layers = {use.layer for variable in state for use in forward[variable]}
    weights: dict[int, dict[Variable, list[Use]]] = defaultdict(lambda: defaultdict(list))
    for variable in forward.keys() - state if state else ():
        for use in forward[variable]:
            for scope in state_layers.intersection(scopes.chain(use.layer)):
                weights[scope][variable].append(use)

    @cache
    def calls_of(layer: int) -> int:
        if layer in program.calls:
            return 1
        return min((repeats(program, some) for some in weights[layer].values()), default=0)

    def total(uses: Sequence[Use]) -> int:
        layers = {use.layer for use in uses}

        def outermost(use: Use) -> int:
            return (
                ROOT
                if ROOT in layers
                else [scope for scope in scopes.chain(use.layer) if scope in layers][-1]
            )

        return sum(
            calls_of(layer) or repeats(program, some) for layer, some in grouped(uses, outermost).items()
        )

    return {variable: per_run(forward[variable], total) for variable in state}


def weights_among(variables: Iterable[Variable], usage: Mapping[Variable, Usage]) -> frozenset[Variable]:
    """What identifies a module: its weights, and its state only if it has no weights.

    A call in training mode also touches state that a call in inference mode leaves alone.
    """
    variables = frozenset(variables)
    return frozenset(variable for variable in variables if usage[variable].kind == "weight") or variables
