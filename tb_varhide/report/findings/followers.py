"""Copies and moving averages that are wired wrongly."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.verdicts import TRAINING
from tb_varhide.model.kinds import Kind
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import Finding, finding_about, sorted_names
from tb_varhide.report.patterns import Namer
from tb_varhide.wording import listed


def trained_follower(structure: Structure) -> Iterator[Finding]:
    """A session may run a plain copy just once, to start two networks alike; a trace runs it in each step."""
    copies = [
        copy
        for copy in structure.training.copies
        if structure.verdicts.of(copy.target) in TRAINING and (copy.is_average or copy.target.is_handle)
    ]
    if copies:
        namer = Namer(structure)
        targets, sources = (
            list(dict.fromkeys(side)) for side in zip(*((c.target, c.source) for c in copies), strict=True)
        )
        message = f"{namer.title(targets)} follows {namer.title(sources)}, and is trained too"
        names = sorted_names(targets)
        evidence = [
            f"{listed(structure.training.optimizers_of(targets))} writes {listed(names)}",
            "either the optimizer was given the follower, or the copy runs the wrong way",
        ]
        yield Finding("trained_follower", message, namer.scopes(targets), names, evidence)


def self_follower(structure: Structure) -> Iterator[Finding]:
    usage = structure.analysis.usage
    variables = [v for v in structure.owner_of if usage[v].kind == "weight" and _follows_itself(structure, v)]
    if variables:
        cause = "a copy or an average is written to it from that same weight, and changes nothing"
        hint = "the target may be the model itself under a second name, where a copy was meant"
        yield finding_about(structure, "self_follower", "{} follows itself", variables, cause, hint)


def _follows_itself(structure: Structure, variable: Variable) -> bool:
    """It is copied to itself, or mixed with itself as an average mixes two weights.

        w = w        w = 0.9 * w + 0.1 * w        w -= 0.1 * (w - w)        w.lerp_(w, 0.1)
        w.mul_(0.9).add_(w, alpha=0.1)

    Weight decay and constraints are written from the weight alone too, and are none of these:

        w -= 0.1 * w        w = w - 0.1 * w        w = clip(w)        w.add_(w, alpha=-0.1)
    """
    analysis = structure.analysis
    graph, kinds, carriers = analysis.graph, analysis.kinds, analysis.program.carriers
    updates = analysis.usage[variable].writes.alone

    def is_itself(node: int) -> bool:
        return carriers.get(node) is variable

    def is_scaled(node: int) -> bool:
        inputs = graph.inputs[node]
        is_product = len(inputs) == 2 and not kinds.has(node, Kind.SUM)
        return is_product and sum(map(is_itself, inputs)) == 1 == sum(analysis.flow.weighted[list(inputs)])

    def is_mix(node: int) -> bool:
        terms = [source for source in graph.inputs[node] if analysis.flow.weighted[source]]
        if len(terms) != 2:
            return False
        if kinds.has(node, Kind.DIFFERENCE | Kind.MIX):
            return all(map(is_itself, terms))
        return kinds.has(node, Kind.SUM) and all(map(is_scaled, terms))

    was_scaled = False
    for write, made_of in updates.items():
        values = [node for node in graph.inputs[write][1:] if analysis.flow.weighted[node]]
        takes_itself = any(map(is_itself, values))
        if takes_itself and kinds.has(write, Kind.ASSIGN | Kind.MIX):
            return True
        if (was_scaled and (takes_itself or any(map(is_scaled, values)))) or any(map(is_mix, made_of)):
            return True
        was_scaled = not values and not kinds.has(write, Kind.ASSIGN)
    return False
