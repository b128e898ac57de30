"""The model holds weights that no call reads: layers that were built and then forgotten.

Those in one module are one finding, and so are those in the same place of each block of a list.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Module
from tb_varhide.model.names import parent
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import Finding, sorted_names
from tb_varhide.report.patterns import Namer, without_indices
from tb_varhide.wording import counted, listed


def unused(structure: Structure) -> Iterator[Finding]:
    # A graph that states no modules may hold the variables of another function.
    idle = [v for v in structure.verdicts.having("unused") if v.facts.module is not None]
    idle = [variable for variable in idle if not structure.is_spare(variable)]
    if not idle:
        return
    namer = Namer(structure)
    groups: dict[str, list[Variable]] = defaultdict(list)
    for part, variables in namer.covering(idle).items():
        holder = parent(part.path) if isinstance(part, Module) else structure.owner_of[part].path
        groups[without_indices(holder)] += variables
    for variables in groups.values():
        names = sorted_names(variables)
        message = f"no call reads {namer.title(variables)} ({counted(len(names), 'weight')})"
        evidence = [f"nothing in this graph uses {listed(names)}"]
        yield Finding("unused", message, namer.scopes(variables), names, evidence)
