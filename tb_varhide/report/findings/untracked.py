"""A call reads a variable that the model does not hold, so training and saving pass it by."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import Finding, sorted_names
from tb_varhide.report.patterns import Namer, without_indices
from tb_varhide.wording import counted, listed

_CAST = "a cast such as .float() or .to() of a parameter gives a plain tensor; cast first, and wrap it then"


def untracked(structure: Structure) -> Iterator[Finding]:
    groups: dict[tuple[str, bool], list[Variable]] = defaultdict(list)
    for variable, owner in structure.owner_of.items():
        if variable.facts.tracked is False:
            groups[without_indices(owner.path), bool(variable.facts.cast_from_parameter)].append(variable)
    if not groups:
        return
    namer = Namer(structure)
    for (_, is_cast), variables in groups.items():
        names, title = sorted_names(variables), namer.title(variables)
        if is_cast:
            message = f"a cast took {title} out of the model's parameters"
        else:
            message = f"a call reads {counted(len(names), 'variable')} that the model does not hold: {title}"
        evidence = [f"the model's own list of weights lacks {listed(names)}: it is neither trained nor saved"]
        if is_cast:
            evidence.append(_CAST)
        yield Finding("untracked", message, namer.scopes(variables), names, evidence)
