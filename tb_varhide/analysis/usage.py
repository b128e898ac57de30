"""The verdict on one variable: its kind, its uses, and whether it is shared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

from tb_varhide.analysis.counting import computations, repeats, state_computations
from tb_varhide.analysis.flow import Flow
from tb_varhide.analysis.uses import Use
from tb_varhide.analysis.variables import Variable
from tb_varhide.analysis.writes import Kind, Role, Writes
from tb_varhide.model.names import parent


@dataclass(frozen=True)
class Usage:
    kind: Kind
    uses: list[Use]
    forward: list[Use]
    computations: int
    trained: bool  # a gradient updates it

    @property
    def shared(self) -> bool:
        return self.computations > 1


def judge_all(flow: Flow, uses: Mapping[Variable, list[Use]], writes: Writes) -> dict[Variable, Usage]:
    usage = {variable: _judge(flow, variable, own, writes) for variable, own in uses.items()}
    _claim_idle_hyperparameters(usage)
    state = {variable: how for variable, how in usage.items() if how.kind in ("state", "metric")}
    state_layers = {use.layer for how in state.values() for use in how.forward}
    weights: dict[int, dict[Variable, list[Use]]] = defaultdict(lambda: defaultdict(list))
    for variable, how in usage.items() if state else ():
        for use in how.forward if how.kind == "weight" else ():
            for scope in state_layers.intersection(flow.scopes.chain(use.layer)):
                weights[scope][variable].append(use)

    @cache
    def calls_of(layer: int) -> int:
        return min((repeats(flow.graph, some) for some in weights[layer].values()), default=0)

    for variable, how in state.items():
        usage[variable] = replace(
            how, computations=state_computations(flow.graph, flow.scopes, how.forward, calls_of)
        )
    return usage


def _judge(flow: Flow, variable: Variable, uses: list[Use], writes: Writes) -> Usage:
    forward = [use for use in uses if use.role == Role.FORWARD]
    kind = writes.kinds.get(variable, "weight")
    # An optimizer leaves coefficients that nothing consumes, which look forward but meet no data.
    is_applied = any(flow.active[use.node] or variable in writes.trained for use in forward)
    if kind == "weight" and not (is_applied or variable.facts.trainable):
        roles = {use.role for use in uses}
        if Role.UPDATE in roles or (Role.GRADIENT in roles and not forward):
            kind = "weight" if Role.REGULARIZER in roles else "optimizer"
    if kind == "optimizer":
        served = (Role.GRADIENT, Role.FORWARD)
        uses, forward = [replace(use, role=Role.UPDATE) if use.role in served else use for use in uses], []
    count = computations(flow.graph, forward) if kind == "weight" else 0
    return Usage(kind, uses, forward, count, variable in writes.trained)


def _claim_idle_hyperparameters(usage: dict[Variable, Usage]) -> None:
    """A variable that nothing uses is the optimizer's if all those beside it are."""
    kinds: dict[str, set[Kind]] = defaultdict(set)
    idle = {variable for variable, how in usage.items() if how.kind == "weight" and not how.forward}
    for variable in usage.keys() - idle:
        kinds[parent(variable.name)].add(usage[variable].kind)
    for variable in idle:
        if kinds[parent(variable.name)] == {"optimizer"} and not variable.facts.trainable:
            usage[variable] = replace(usage[variable], kind="optimizer")


def weights_among(variables: Iterable[Variable], usage: Mapping[Variable, Usage]) -> frozenset[Variable]:
    """What identifies a module: its weights, and its state only if it has no weights.

    A call in training mode also touches state that a call in inference mode leaves alone.
    """
    variables = frozenset(variables)
    return frozenset(variable for variable in variables if usage[variable].kind == "weight") or variables
