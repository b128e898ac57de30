"""The report's opening: what trains, by name, and how much of the rest does not."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.training import UNNAMED_OPTIMIZER
from tb_varhide.analysis.verdicts import TRAINING, Verdict
from tb_varhide.model.modules import Module
from tb_varhide.model.variables import Variable
from tb_varhide.report.patterns import Namer
from tb_varhide.wording import counted, listed

_REST: dict[Verdict | None, str] = {
    "follows": "following other weights",
    "frozen": "frozen",
    "unused": "unused",
    "no_gradient": "with no gradient",
    "no_optimizer": "with no optimizer",
    None: "that the graph cannot tell of",
}


@dataclass(frozen=True)
class Line:
    text: str
    variables: list[Variable]


@dataclass(frozen=True)
class Opening:
    title: str = ""  # empty where there is nothing to say
    lines: list[Line] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def what_trains(structure: Structure, top: Module) -> Opening:
    """A model alone may or may not train, so there it tells what can, unless that is everything."""
    verdicts = structure.verdicts
    parameters = [variable for variable in top.variables if structure.is_parameter(variable)]
    by_optimizers: dict[tuple[str, ...], list[Variable]] = defaultdict(list)
    rest: dict[Verdict | None, list[Variable]] = defaultdict(list)
    for variable in parameters:
        verdict = verdicts.of(variable)
        if verdict in TRAINING or (verdict is None and not verdicts.has_step):
            by_optimizers[tuple(structure.training.optimizers_of([variable]))].append(variable)
        else:
            rest[verdict].append(variable)
    has_flags = all(variable.facts.trainable is not None for variable in parameters)
    if not (parameters and (verdicts.has_step or (rest and has_flags))):
        return Opening()

    amounts, namer, lines = _Amounts(parameters), Namer(structure), []
    for optimizers, variables in by_optimizers.items():
        by = f", by {listed(optimizers)}" if set(optimizers) - {UNNAMED_OPTIMIZER} else ""
        for named in sorted(namer.patterns(variables), key=lambda named: -amounts.of(named.variables)):
            text = f"{named.pattern or 'the whole model'}: {amounts.share(named.variables)}{by}"
            lines.append(Line(text, named.variables))
    notes = []
    if parts := [
        f"{amounts.of(rest[verdict]):,} {words}" for verdict, words in _REST.items() if verdict in rest
    ]:
        notes.append(f"{'Other' if lines else 'Its'} {amounts.unit}s: {', '.join(parts)}.")
    if still := [variable for variable in parameters if verdicts.of(variable) == "zero_gradient"]:
        notes.append(f"In this one step the gradient of {namer.title(still)} was exactly zero.")
    if verdicts.has_step:
        return Opening("Trains:" if lines else "Nothing trains.", lines, notes)
    return Opening("Can train:" if lines else "Nothing can train.", lines, notes)


class _Amounts:
    """In parameters; or in weights, where a shape is unknown."""

    def __init__(self, parameters: list[Variable]) -> None:
        self._has_sizes = all(variable.size is not None for variable in parameters)
        self.unit = "parameter" if self._has_sizes else "weight"
        self._total = self.of(parameters)

    def of(self, variables: list[Variable]) -> int:
        return sum(variable.size or 0 for variable in variables) if self._has_sizes else len(variables)

    def share(self, variables: list[Variable]) -> str:
        amount = self.of(variables)
        if not self._has_sizes:
            return counted(amount, self.unit)
        percent = 100 * amount / max(self._total, 1)
        if amount == self._total:
            shown = "100"
        elif 0.01 <= percent < 99.5:
            shown = f"{percent:.2g}"
        else:
            shown = "under 0.01" if percent < 1 else "over 99"
        return f"{amount:,} ({shown}%)"
