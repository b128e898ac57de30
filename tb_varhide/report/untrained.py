"""The finding that a training graph uses weights which it never updates."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from tb_varhide.analysis import Analysis, ops
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.variables import Variable
from tb_varhide.analysis.writes import Role
from tb_varhide.report.finding import Finding, sorted_names
from tb_varhide.wording import counted, listed


def never_updated(structure: Structure) -> Iterator[Finding]:
    analysis = structure.analysis
    if not any(usage.trained for usage in analysis.usage.values()):
        return
    by_module: dict[str, list[Variable]] = defaultdict(list)
    for variable, owner in structure.owner_of.items():
        if _should_train(structure, variable):
            idle = (
                o for o in structure.around(owner) if not any(analysis.usage[v].trained for v in o.variables)
            )
            by_module[[owner, *idle][-1].path].append(variable)
    for path, variables in by_module.items():
        names = sorted_names(variables)
        stated = all(variable.facts.trainable for variable in variables)
        evidence = [
            f"the graph trains other variables, but no op updates {listed(names)}",
            "the file marks them trainable"
            if stated
            else "the file does not say if they are frozen on purpose",
        ]
        message = f"{path or 'the model'} uses {counted(len(names), 'variable')} that training never updates"
        yield Finding("never_updated", message, [path], names, evidence)


def _should_train(structure: Structure, variable: Variable) -> bool:
    analysis = structure.analysis
    usage = analysis.usage[variable]
    if usage.kind != "weight" or not usage.forward or usage.trained or _is_copied_to(analysis, variable):
        return False
    if variable.facts.trainable is None:  # kernels and biases are trained as a rule; statistics are not
        return any(ops.is_layer_op(analysis.graph.ops[use.node]) for use in usage.forward)
    return variable.facts.trainable


def _is_copied_to(analysis: Analysis, variable: Variable) -> bool:
    """As a target network is: it is updated, only not from a gradient."""
    graph, carriers = analysis.graph, analysis.flow.carriers
    writes = (use.node for use in analysis.usage[variable].uses if use.role == Role.UPDATE)
    return any(ops.is_write(graph.ops[n]) and carriers.get(graph.inputs[n][0]) is variable for n in writes)
