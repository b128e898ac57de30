"""What is marked as frozen, and changes all the same."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.verdicts import TRAINING
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import Finding, finding_about, sorted_names
from tb_varhide.report.patterns import Namer
from tb_varhide.wording import listed


def frozen_but_trained(structure: Structure) -> Iterator[Finding]:
    variables = [v for v in structure.verdicts.having(*TRAINING) if _has_stale_flag(structure, v)]
    if variables:
        optimizers = listed(structure.training.optimizers_of(variables))
        yield finding_about(
            structure,
            "frozen_but_trained",
            "marked as frozen, but trained: {}",
            variables,
            f"{optimizers} writes {listed(sorted_names(variables))}",
            "a flag that is set after the step or the optimizer was made may have no effect; make them anew",
        )


def _has_stale_flag(structure: Structure, variable: Variable) -> bool:
    """Where layers have no flag of their own, as in PyTorch, a weight's flag takes effect at once.

    A GAN may switch it off between its two updates. So there only an update from a leftover gradient counts.
    """
    owner = structure.owner_of[variable].facts
    acts_at_once = owner is not None and owner.trainable is None
    return variable.facts.trainable is False and (not acts_at_once or variable.facts.gradient == "zero")


def moving_statistics(structure: Structure) -> Iterator[Finding]:
    moving = [variable for variable in structure.owner_of if _is_moving_statistic(structure, variable)]
    if not moving:
        return
    namer, frozen = Namer(structure), structure.verdicts.having("frozen")
    holders = {structure.owner_of[v] for v in structure.owner_of if structure.is_parameter(v)}
    holders = {outer for owner in holders for outer in structure.around(owner)}
    covered = namer.covering([variable for variable in frozen if structure.is_parameter(variable)])
    variables, parts = [], {}
    for variable in moving:
        # A layer with no parameters is as frozen as the nearest module around it that has some.
        around = [module for module in structure.around(structure.owner_of[variable]) if module in holders]
        if part := next((module for module in around if module in covered), None):
            variables.append(variable)
            parts[part] = covered[part]
    if variables:
        names, weights = sorted_names(variables), [weight for some in parts.values() for weight in some]
        evidence = [
            f"each call in training mode updates {listed(names)}, and so changes what the module computes",
            "to keep them, run the module in inference mode",
        ]
        message = f"frozen, but its statistics still move: {namer.title(weights)}"
        yield Finding("moving_statistics", message, [part.path for part in parts], names, evidence)


def _is_moving_statistic(structure: Structure, variable: Variable) -> bool:
    """A running average of data: no counter, seed or power iteration, nor state that each call replaces."""
    facts, usage = variable.facts, structure.analysis.usage[variable]
    if usage.kind != "state" or "int" in (facts.dtype or ""):
        return False
    if usage.writes.updates:
        return usage.writes.from_data and usage.writes.from_itself
    return bool(facts.written) and any(
        use.node == use.tap for use in usage.forward
    )  # by the op that takes data
