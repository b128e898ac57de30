"""What each variable is for: a table over what it meets and what it is written from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from tb_varhide.analysis.flow import Flow, feeding, giving
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.uses import Use
from tb_varhide.analysis.writes import Writes
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.stored import VariableKind
from tb_varhide.model.variables import Variable


@dataclass(frozen=True)
class _Traits:
    writes: Writes
    meets_data: bool
    feeds_model: bool  # where it meets data, the result is more than its own next value
    feeds_training: bool
    feeds_step: bool  # a gradient's write of another variable is made from it
    is_scheduled: bool  # a number that is set from outside while other variables train
    seeds_noise: bool
    is_declared_weight: bool  # stated to be trainable, or to be held by a module
    is_trainable: bool
    is_integer: bool
    is_scalar: bool  # or of unknown shape
    written_in_layer: bool  # by a layer that has weights, or by the one that reads it
    alone: bool  # no variable of the graph meets data
    copied_kinds: frozenset[VariableKind]  # of its sources by their own traits, if it is only a copy of them

    @property
    def counts(self) -> bool:
        """It is written from constants and its own value alone; or it is an integer that nothing writes."""
        own = self.writes
        if not own.updates:
            return self.is_integer and self.is_scalar and not self.is_declared_weight
        return not (own.steps or own.from_data or own.sources) and (self.is_scalar or self.is_integer)


@dataclass(frozen=True)
class Rule:
    name: str
    kind: VariableKind
    fits: Callable[[_Traits], object]


def _copy_of(kind: VariableKind) -> Rule:
    return Rule(f"copy of {kind}", kind, lambda v: kind in v.copied_kinds and "weight" not in v.copied_kinds)


# The first rule that fits decides. tests/report/test_rules.py has, for each, a graph that needs it.
RULES = (
    # backup.assign(moving_mean)
    _copy_of("state"),
    # last_total.assign(total)
    _copy_of("metric"),
    # temperature.assign(1 / step), though it then scales data
    _copy_of("optimizer"),
    # w -= gradient, with x @ w
    Rule("trained", "weight", lambda v: v.writes.steps and (v.meets_data or v.is_declared_weight)),
    # master -= gradient; w = half(master)
    Rule("slot", "optimizer", lambda v: v.writes.steps and v.feeds_step),
    # optimizer.minimize(square(log_alpha - 1)), beside a model
    Rule("optimized", "weight", lambda v: v.writes.optimized),
    # s = 0.9 * s + square(gradient); w -= gradient / s, from the value and not from a new read
    Rule("accumulator", "optimizer", lambda v: v.writes.steps and v.feeds_training and not v.alone),
    # p -= gradient(square(p)), in a graph with no data
    Rule("trained without data", "weight", lambda v: v.writes.steps and (v.alone or v.is_trainable)),
    # limit.assign(placeholder), with clip(y, limit)
    Rule("schedule", "optimizer", lambda v: v.is_scheduled),
    # w = 1.5 * w - 0.5 * w @ w.T @ w, which keeps a trainable w orthogonal
    Rule(
        "trainable",
        "weight",
        lambda v: v.is_trainable and v.feeds_model and not (v.counts or v.writes.from_data),
    ),
    # seed += 1, with dropout(x, seed); or u = u @ w, a power iteration
    Rule("seed", "state", lambda v: v.writes.updates and (v.seeds_noise or v.writes.from_product)),
    # mean = 0.9 * mean + 0.1 * mean(h), with h - mean
    Rule("statistic", "state", lambda v: v.writes.from_data and (v.feeds_model or v.written_in_layer)),
    # total += loss
    Rule("total", "metric", lambda v: v.writes.from_data or v.writes.steps),
    # batches += 1, in a layer with weights
    Rule("layer's counter", "state", lambda v: v.counts and v.written_in_layer),
    # step += 1
    Rule(
        "step counter",
        "optimizer",
        lambda v: v.counts and (v.feeds_training or v.meets_data or (v.is_integer and v.writes.updates)),
    ),
    # count += 1.0, to divide a total by
    Rule("tally", "metric", lambda v: v.counts and v.writes.updates),
    # x @ w
    Rule("applied", "weight", lambda v: v.meets_data),
    # w -= rate * gradient; or average = 0.9 * average + 0.1 * w, which no call reads
    Rule("rate or average", "optimizer", lambda v: v.feeds_training or v.writes.sources),
    # a layer's kernel that nothing reads, or any variable of a graph with no data
    Rule("idle", "weight", lambda v: not v.counts and (v.is_declared_weight or v.alone)),
)


def _feeding_steps(graph: Graph, flow: Flow, writes: Mapping[Variable, Writes]) -> set[Variable]:
    """The variables that go into another's step: as they are read, or as the result of their own write."""
    read = {
        source
        for own in writes.values()
        for source, nodes in own.sources.items()
        if not set(nodes).isdisjoint(own.steps)
    }
    steps = graph.flags(step for own in writes.values() for step in own.steps)
    if not (steps & graph.is_consumed).any():
        return read
    passed_on = giving(graph, feeding(graph, steps, ~flow.gradient))
    return read | {variable for variable, own in writes.items() if passed_on[own.steps].any()}


def classify(
    program: Program,
    flow: Flow,
    layers: Layers,
    meetings: Mapping[Variable, list[Use]],
    writes: Mapping[Variable, Writes],
) -> dict[Variable, VariableKind]:
    graph, carriers = program.graph, program.carriers
    constant = ~flow.weight_made
    trains = feeding(graph, flow.gradient & ~program.kinds.flags(Kind.WRITE), constant)
    draws = feeding(graph, program.kinds.flags(Kind.RANDOM), constant)
    fed = _feeding_steps(graph, flow, writes)
    weight_layers = {
        use.layer
        for variable, own in writes.items()
        if own.steps or not own.updates or (own.sources and not own.from_data)
        for use in meetings[variable]
    }
    trains_any = any(own.steps for own in writes.values())
    alone = not any(meetings.values())
    feeds_training = fed | {v for node, v in carriers.items() if trains[node]}

    def traits(variable: Variable, copied_kinds: Iterable[VariableKind]) -> _Traits:
        own, facts, uses = writes[variable], variable.facts, meetings[variable]
        writers = {layers.of(node) for node in own.updates} - {ROOT}
        around = (writers | set(map(layers.outside, writers))) - {ROOT}
        feeds_model = any(flow.serves[use.node] for use in uses)
        return _Traits(
            own,
            meets_data=bool(uses),
            feeds_model=feeds_model,
            feeds_training=variable in feeds_training,
            feeds_step=variable in fed,
            is_scheduled=trains_any
            and facts.shape == ()
            and any(flow.active[node] for node in own.initializers),
            seeds_noise=any(draws[node] for node in variable.nodes),
            is_declared_weight=facts.module is not None,
            is_trainable=bool(facts.trainable),
            is_integer="int" in (facts.dtype or ""),
            is_scalar=not facts.shape,
            written_in_layer=bool(own.updates)
            and variable not in fed
            and (
                not weight_layers
                or not around.isdisjoint(weight_layers)
                or (feeds_model and any(use.layer in writers for use in uses))
            ),
            alone=alone,
            copied_kinds=frozenset(copied_kinds),
        )

    def looked_up(variable: Variable, copied_kinds: Iterable[VariableKind] = ()) -> VariableKind:
        if variable.facts.kind:
            return variable.facts.kind
        own = traits(variable, copied_kinds)
        return next((rule.kind for rule in RULES if rule.fits(own)), "other")

    as_source = cache(looked_up)
    return {
        v: looked_up(v, map(as_source, own.sources) if own.only_copies else ()) for v, own in writes.items()
    }
