"""The details of a variable, which usually has no box of its own."""

from __future__ import annotations

from collections import defaultdict

from tb_varhide.analysis.describe import variable_note
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.uses import Role
from tb_varhide.model.variables import Variable
from tb_varhide.view.links import Linker, facts_of, links_of
from tb_varhide.view.model import Details


def variable_details(structure: Structure, linker: Linker, key: str) -> Details:
    """`key` is that of a row of the report, and stands for at least one variable."""
    variables = structure.variables_for(key)
    uses: dict[Role, dict[int, None]] = defaultdict(dict)
    for variable in variables:
        for use in structure.analysis.uses_of(variable):
            uses[use.role][use.node] = None
    lists = [links_of(_title(role), uses[role], linker.node) for role in sorted(uses)]
    name = name_of(key, variables)
    if len(variables) > 1:
        parts = links_of("Variables", variables, linker.variable)
        return Details(name, [], [], [parts, *lists], key)
    (variable,) = variables
    attrs = linker.attrs(variable.nodes[0])
    return Details(name, facts_of(_facts(structure, variable)), attrs, lists, key)


def name_of(key: str, variables: list[Variable]) -> str:
    """Several are the shards of one variable, or all that a module has."""
    return variables[0].name if len(variables) == 1 else key.partition(":")[2]


def _title(role: Role) -> str:
    return "Used by" if role == Role.FORWARD else f"Used in {role.name.lower()} ops"


def _facts(structure: Structure, variable: Variable) -> dict[str, str | None]:
    analysis = structure.analysis
    usage, owner, node = analysis.usage[variable], structure.owner_of.get(variable), variable.nodes[0]
    return {
        "Variable": variable_note(variable, usage) or usage.kind,
        "Values": "unknown" if variable.size is None else f"{variable.size:,}",
        "Gradient (RMS)": None if (rms := variable.facts.gradient_rms) is None else f"{rms:.2g}",
        "Owner": owner.path if owner else None,
        "Op": analysis.graph.ops[node],
        "Node": analysis.graph.names[node] if analysis.graph.names[node] != variable.name else None,
    }
