"""A training graph uses weights that it never updates. Twins of trained weights are told of once."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import spread
from tb_varhide.model.modules import Module
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import Finding, by_outermost_module, shapes, sorted_names
from tb_varhide.wording import counted, listed


def never_updated(structure: Structure) -> Iterator[Finding]:
    usage = structure.analysis.usage
    trained = [variable for variable in structure.owner_of if usage[variable].trained]
    idle = [variable for variable in structure.owner_of if trained and _should_train(structure, variable)]
    groups = by_outermost_module(structure, idle, lambda variable: usage[variable].trained)
    if twins := _twins(structure, groups, trained):
        paths, names = (
            [module.path for module in twins],
            sorted_names(v for m in twins for v in groups.pop(m)),
        )
        message = f"{listed([path or 'the top level' for path in paths])}: likely a target network"
        evidence = [
            "its weights have the shapes of trained ones beside it, and get no gradient",
            f"no op of this graph copies to {listed(names)}; see that other code does",
        ]
        yield Finding("never_updated", message, paths, names, evidence)
    for module, variables in groups.items():
        names = sorted_names(variables)
        stated = all(variable.facts.trainable for variable in variables)
        evidence = [
            f"the graph trains other variables, but no op updates {listed(names)}",
            "they are marked trainable" if stated else "the file does not say if they are frozen on purpose",
        ]
        message = (
            f"{module.path or 'the model'} uses {counted(len(names), 'variable')} that training never updates"
        )
        yield Finding("never_updated", message, [module.path], names, evidence)


def _should_train(structure: Structure, variable: Variable) -> bool:
    usage = structure.analysis.usage[variable]
    if usage.kind != "weight" or not usage.forward or usage.writes.updates or variable.facts.tracked is False:
        return False
    if variable.facts.trainable is None:  # kernels and biases are trained as a rule; statistics are not
        return any(use.is_product for use in usage.forward)
    return variable.facts.trainable


def _twins(
    structure: Structure, groups: dict[Module, list[Variable]], trained: list[Variable]
) -> list[Module]:
    """The idle modules that run beside the trained ones, not before or after, and have their shapes."""
    if not groups:
        return []
    analysis = structure.analysis
    graph, walls = analysis.graph, ~analysis.flow.active
    uses = [use.node for variable in trained for use in analysis.usage[variable].forward]
    in_line = spread(uses, graph.consumers, walls) | spread(uses, graph.inputs, walls)
    known = shapes(trained)
    twins = [
        module
        for module, variables in groups.items()
        if not any(in_line[use.node] for variable in variables for use in analysis.usage[variable].forward)
        if None not in shapes(variables) and not shapes(variables) - known
    ]
    return [] if shapes(v for module in twins for v in groups[module]) - known else twins
