"""The verdict on one variable: its kind, its uses, and whether it is shared."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from tb_varhide.analysis.counting import computations
from tb_varhide.analysis.uses import Use
from tb_varhide.analysis.variables import Variable
from tb_varhide.analysis.writes import Kind, Role, Writes
from tb_varhide.graph.core import Graph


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


def judge(graph: Graph, variable: Variable, uses: list[Use], writes: Writes) -> Usage:
    forward = [use for use in uses if use.role == Role.FORWARD]
    kind = writes.kinds.get(variable, "weight")
    if kind == "weight" and not forward:
        roles = {use.role for use in uses}
        if (
            roles & {Role.UPDATE, Role.GRADIENT}
            and Role.REGULARIZER not in roles
            and not variable.facts.trainable
        ):
            kind = "optimizer"
    if kind == "optimizer":
        served = (Role.GRADIENT, Role.FORWARD)
        uses, forward = [replace(use, role=Role.UPDATE) if use.role in served else use for use in uses], []
    count = computations(graph, forward, is_state=kind != "weight")
    return Usage(kind, uses, forward, count, variable in writes.trained)


def weights_among(variables: Iterable[Variable], usage: Mapping[Variable, Usage]) -> frozenset[Variable]:
    """What identifies a module: its weights, and its state only if it has no weights.

    A call in training mode also touches state that a call in inference mode leaves alone.
    """
    variables = frozenset(variables)
    return frozenset(variable for variable in variables if usage[variable].kind == "weight") or variables
