"""What a line of the Sharing panel lights in the picture, by its key."""

from __future__ import annotations

from dataclasses import dataclass, field

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings import find_all
from tb_varhide.report.findings.finding import Finding
from tb_varhide.report.what_trains import Line, what_trains


@dataclass(frozen=True)
class Highlight:
    variables: list[Variable] = field(default_factory=list)  # whose uses light up
    nodes: list[int] = field(default_factory=list)  # further nodes: cuts, and layers with unlisted weights


def finding_key(finding: Finding) -> str:
    return f"F:{finding.kind}:{finding.variables[0]}"


def line_key(line: Line) -> str:
    return f"T:{line.variables[0].name}"


def highlighted(structure: Structure, key: str) -> Highlight | None:
    """For the key of a finding, or of a line of what trains. None for any other."""
    if key.startswith("T:"):
        lines = what_trains(structure, structure.root).lines
        return next((Highlight(line.variables) for line in lines if line_key(line) == key), Highlight())
    if not key.startswith("F:"):
        return None
    finding = next((finding for finding in find_all(structure) if finding_key(finding) == key), None)
    if finding is None:
        return Highlight()
    analysis, names = structure.analysis, set(finding.variables)
    calls = (scope for scope, module in analysis.stated_calls.items() if module.path in names)
    nodes = [node for scope in calls for node in analysis.scopes.nodes[scope]]
    nodes += [analysis.graph.index[cut.node] for cut in finding.cuts]
    return Highlight([variable for variable in structure.owner_of if variable.name in names], nodes)
