"""The model holds a weight that no call reads: a layer that was built and then forgotten."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import Finding, by_outermost_module, sorted_names
from tb_varhide.wording import counted, listed


def unused(structure: Structure) -> Iterator[Finding]:
    analysis = structure.analysis
    followers = {copy.target for copy in structure.training.copies}  # such as an average, kept for later

    def is_unused(variable: Variable) -> bool:
        facts = variable.facts
        if facts.module is None or facts.read_elsewhere or analysis.usage[variable].kind != "weight":
            return False
        is_read = analysis.usage[variable].forward or any(
            analysis.flow.serves[tap]
            for tap in analysis.finder.taps(variable)
            if not analysis.finder.penalties[tap]
        )
        return not (is_read or structure.blind_spots.around([facts.module]))

    idle = (variable for variable in structure.owner_of if variable not in followers and is_unused(variable))
    for module, variables in by_outermost_module(
        structure, idle, lambda v: analysis.usage[v].forward
    ).items():
        names = sorted_names(variables)
        message = f"{module.path or 'the model'} holds {counted(len(names), 'weight')} that no call reads"
        yield Finding(
            "unused", message, [module.path], names, [f"nothing in this graph uses {listed(names)}"]
        )
