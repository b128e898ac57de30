"""A call reads a variable that the model does not hold, so training and saving pass it by."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.report.findings.finding import Finding, by_outermost_module, sorted_names
from tb_varhide.wording import counted, listed


def untracked(structure: Structure) -> Iterator[Finding]:
    loose = (variable for variable in structure.owner_of if variable.facts.tracked is False)
    groups = by_outermost_module(structure, loose, lambda variable: variable.facts.tracked is not False)
    for module, variables in groups.items():
        names = sorted_names(variables)
        message = (
            f"{module.path or 'a call'} reads {counted(len(names), 'variable')} that the model does not hold"
        )
        evidence = [f"the model's own list of weights lacks {listed(names)}: it is neither trained nor saved"]
        yield Finding("untracked", message, [module.path], names, evidence)
