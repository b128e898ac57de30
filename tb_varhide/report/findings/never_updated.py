"""Weights that are meant to train, and do not. Each cause is one finding.

Its kind is `never_updated` where the source has a step, and `no_gradient` for a model alone.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.verdicts import LEFT_OUT, TRAINING
from tb_varhide.model.graph import spread
from tb_varhide.model.names import leaf
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import (
    MOST_EVIDENCE,
    CutAt,
    Finding,
    obstacle_text,
    shapes,
    sorted_names,
)
from tb_varhide.report.patterns import Namer, without_indices
from tb_varhide.wording import counted, listed


def never_updated(structure: Structure) -> Iterator[Finding]:
    verdicts = structure.verdicts
    by_cause: dict[Hashable, list[Variable]] = defaultdict(list)
    for variable in verdicts.having(*LEFT_OUT):
        if variable.facts.tracked is not False and not structure.is_spare(variable):
            by_cause[_cause(structure, variable)].append(variable)
    groups = [some for some in by_cause.values() if any(_should_train(structure, v) for v in some)]
    if groups:
        namer, twins = Namer(structure, without_frozen=True), _Twins(structure)
        yield from (_finding(structure, namer, some, twins) for some in groups)
    elif verdicts.has_step and verdicts.having("frozen") and not verdicts.having(*TRAINING, "follows", None):
        names = sorted_names(verdicts.having("frozen"))
        evidence = ["every weight that it uses is frozen"]
        yield Finding("never_updated", "the step trains nothing", [""], names, evidence)


def _cause(structure: Structure, variable: Variable) -> Hashable:
    """One line of code is one cause, however often it runs."""
    obstacle = structure.verdicts.obstacle(variable)
    if obstacle is None:
        return structure.verdicts.of(variable)
    if obstacle.cut and obstacle.cut.place:
        return obstacle.cut
    return obstacle.cut, without_indices(structure.analysis.program.places[obstacle.node])


def _should_train(structure: Structure, variable: Variable) -> bool:
    usage = structure.analysis.usage[variable]
    if usage.writes.from_data or usage.writes.from_product:  # it learns by a rule of its own
        return False
    if variable.facts.trainable is not None:
        return True
    obstacle = structure.verdicts.obstacle(variable)
    if not (structure.verdicts.has_step or (obstacle and obstacle.cut)):
        return False  # a log or an export is often of a wrapper that keeps one of the model's results
    return any(use.is_product for use in usage.forward)  # kernels and biases are trained; statistics are not


def _finding(structure: Structure, namer: Namer, group: list[Variable], twins: _Twins) -> Finding:
    verdicts, places = structure.verdicts, structure.analysis.program.places
    variables = [variable for variable in group if _should_train(structure, variable)]
    obstacles = list(dict.fromkeys(filter(None, map(verdicts.obstacle, variables))))
    names, subject = sorted_names(variables), namer.title(group)
    if verdicts.of(group[0]) == "no_optimizer":
        message = f"no optimizer writes {subject}"
        evidence = [f"a gradient can reach {listed(names)}", *_optimizer_evidence(structure, names)]
    else:
        message = f"no gradient reaches {subject}"
        if obstacles:
            message += f": {obstacle_text(structure, obstacles[0])}"
        evidence = [f"so {listed(names)} cannot train"]
    is_stated = all(variable.facts.trainable for variable in variables)
    evidence.append(
        f"{'it is' if len(names) == 1 else 'they are'} marked trainable"
        if is_stated
        else "the file does not say if that is on purpose"
    )
    if twins.are(variables):
        evidence.append("its weights have the shapes of trained ones beside it, and nothing copies to them")
        if not obstacles:
            message = f"{subject}: likely a target network"
            evidence[-1] += "; see that other code does"
    cuts = [CutAt(structure.analysis.graph.names[o.node], o.cut.op, o.cut.place) for o in obstacles if o.cut]
    if len(obstacles) > 1:
        evidence.append(f"the same at {listed([places[obstacle.node] for obstacle in obstacles])}")
    kind = "never_updated" if verdicts.has_step else "no_gradient"
    return Finding(kind, message, namer.scopes(group), names, evidence[:MOST_EVIDENCE], cuts)


def _optimizer_evidence(structure: Structure, names: list[str]) -> Iterator[str]:
    training, wanted = structure.training, set(names)
    known = {variable.name for variable in structure.owner_of}
    for optimizer in training.stated_optimizers:
        name = training.holders.get(leaf(optimizer.path), leaf(optimizer.path))
        if optimizer.optimizes is None:
            continue
        if held := wanted.intersection(optimizer.optimizes):
            yield f"{name} holds {counted(len(held), 'weight')} of these, but applied no gradient to them"
        elif known.isdisjoint(optimizer.optimizes):
            yield f"{name} holds no weight that this step uses: was it made for another copy of the model?"
        else:
            yield f"{name} was not given them"
    if not structure.analysis.flow.gradient.any():
        yield "the step has no backward pass"
    elif not structure.verdicts.having(*TRAINING):
        yield "the step trains nothing at all"


class _Twins:
    """Idle weights that run beside the trained ones, not before or after, and have their shapes."""

    def __init__(self, structure: Structure) -> None:
        analysis, trained = structure.analysis, structure.verdicts.having(*TRAINING)
        graph, walls = analysis.graph, ~analysis.flow.active
        uses = [use.node for variable in trained for use in analysis.usage[variable].forward]
        self._usage, self._shapes = analysis.usage, shapes(trained)
        self._in_line = spread(uses, graph.consumers, walls) | spread(uses, graph.inputs, walls)

    def are(self, variables: list[Variable]) -> bool:
        own = shapes(variables)
        uses = (use for variable in variables for use in self._usage[variable].forward)
        is_alike = all(shape is not None and count <= self._shapes[shape] for shape, count in own.items())
        return is_alike and not any(self._in_line[use.node] for use in uses)
