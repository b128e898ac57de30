"""Where each variable, transformed or not, meets the model's data."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from tb_varhide import limits
from tb_varhide.analysis.flow import Flow, feeding
from tb_varhide.analysis.layers import Layers
from tb_varhide.model.expansion import Branch
from tb_varhide.model.graph import Flags
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable

_LONGEST_TOLD_WAY = 12  # only for showing: uses are compared by their whole route


class Role(IntEnum):
    FORWARD = 0
    GRADIENT = 1
    UPDATE = 2
    INITIALIZER = 3
    SAVER = 4
    SUMMARY = 5
    METRIC = 6
    REGULARIZER = 7  # of a use only: the ops themselves are part of the loss


@dataclass(frozen=True, slots=True)
class Use:
    role: Role
    node: int  # where the variable meets the model's data; for the other roles, the op that takes it
    tap: int  # the first op that takes it
    layer: int = ROOT
    way: tuple[str, ...] = ()  # the first op types from the tap up to the node
    route: int = 0  # a digest of all of them
    part: Hashable = None  # which slice of the variable
    branches: tuple[Branch, ...] = ()
    is_product: bool = False  # a product or a lookup applied it, at the node or on the way


class _Step(NamedTuple):
    node: int
    tap: int
    way: tuple[str, ...] = ()
    route: int = 0
    part: Hashable = None
    branches: tuple[Branch, ...] = ()
    is_product: bool = False


class UseFinder:
    def __init__(self, program: Program, flow: Flow, layers: Layers) -> None:
        self._program, self._flow, self._layers = program, flow, layers
        graph, kinds = self._graph, self._kinds = program.graph, program.kinds
        made = flow.weight_made
        meetings = flow.active & ~kinds.flags(Kind.WRITE | Kind.STORE | Kind.SUMMARY | Kind.SAVE)
        meetings[list(program.result_of)] = False
        stops = ~made | kinds.flags(Kind.WRITE)
        reductions = kinds.flags(Kind.REDUCE) & made
        self._meets: list[bool] = meetings.tolist()
        self._direct = feeding(graph, meetings, stops | reductions)
        self._scaling = feeding(graph, meetings & ~kinds.flags(Kind.SUM | Kind.TOTAL), stops)
        # A norm that flows back into a weight is part of its transformation.
        self.penalties = feeding(graph, reductions, stops) & ~self._direct
        self.penalties &= ~feeding(graph, meetings & kinds.flags(Kind.APPLY), stops)
        self._taps = {variable: list(self._find_taps(variable)) for variable in program.variables}

    def takers(self, variable: Variable) -> list[Use]:
        """The ops that take its handle or value, each as if it were a forward use."""
        return [self._use(step) for step in self._taps[variable]]

    def taps(self, variable: Variable) -> list[int]:
        return [step.node for step in self._taps[variable]]

    def meetings(self, variable: Variable) -> list[Use]:
        """A number made of it, such as its norm, counts only if it scales data and nothing else meets any."""
        steps = self._follow(variable, self._direct)
        if not (chosen := self._within_branches(steps)):
            steps += self._follow(variable, self._scaling)
            chosen = self._within_branches(steps) or steps[:1]
        uses = sorted(map(self._use, chosen), key=lambda use: use.node)
        branching = {use.layer for use in uses if use.branches} - {ROOT}
        return [self._in_its_branch(use) if use.layer in branching else use for use in uses]

    def _within_branches(self, steps: list[_Step]) -> list[_Step]:
        """A loop or a choice also hands out what its gradient needs, and that meets no data."""
        return [step for step in steps if not self._kinds.has(step.node, Kind.JUNCTION)]

    def _in_its_branch(self, use: Use) -> Use:
        return replace(use, branches=(*use.branches, *self._program.hoisted_from(use.node, use.layer)))

    def _find_taps(self, variable: Variable) -> Iterator[_Step]:
        carriers, kinds = self._program.carriers, self._kinds
        queue: list[tuple[int, tuple[Branch, ...]]] = [(node, ()) for node in variable.nodes]
        seen = set(variable.nodes)
        for carrier, branches in queue:
            for consumer in self._graph.consumers[carrier]:
                if consumer not in seen:
                    seen.add(consumer)
                    inside = self._entered(branches, carrier, consumer)
                    if carriers.get(consumer) is variable:
                        queue.append((consumer, inside))
                    elif not kinds.has(consumer, Kind.SHAPE):
                        yield _Step(consumer, consumer, branches=inside)

    def _follow(self, variable: Variable, passable: Flags) -> list[_Step]:
        graph, kinds = self._graph, self._kinds
        queue = [step for step in self._taps[variable] if passable[step.node]]
        seen = {step.node for step in queue}
        met = []
        for step in queue:
            node = step.node
            if self._meets[node]:
                met.append(step)
                continue
            way, route = step.way, step.route
            if not kinds.has(node, Kind.PASS):
                way, route = (*way, graph.ops[node])[:_LONGEST_TOLD_WAY], hash((route, graph.ops[node]))
            is_product = step.is_product or kinds.has(node, Kind.APPLY)
            for consumer in graph.consumers[node]:
                if passable[consumer] and consumer not in seen:
                    seen.add(consumer)
                    part = self._part_taken(step.part, node, consumer)
                    branches = self._entered(step.branches, node, consumer)
                    queue.append(_Step(consumer, step.tap, way, route, part, branches, is_product))
        return met

    def _part_taken(self, part: Hashable, node: int, consumer: int) -> Hashable:
        if self._kinds.has(node, Kind.SPLIT):
            return hash(
                (part, *(port for source, port in self._graph.tensors_into(consumer) if source == node))
            )
        return hash((part, self._program.bounds(node))) if self._kinds.has(node, Kind.SLICE) else part

    def _entered(self, branches: tuple[Branch, ...], source: int, consumer: int) -> tuple[Branch, ...]:
        graph = self._graph
        if not self._kinds.has(source, Kind.SWITCH) or len(graph.inputs[source]) < 2:
            return branches
        port = next(port for node, port in graph.tensors_into(consumer) if node == source)
        return (*branches, (graph.inputs[source][1], port))[: limits.MAX_CALL_DEPTH]

    def _use(self, step: _Step) -> Use:
        layer = self._layers.of(step.node)
        if step.tap != step.node and self._program.scopes.contains(layer, self._layers.of(step.tap)):
            layer = self._layers.of(step.tap)
        branches = (*self._program.expansion.branches.get(step.node, ()), *step.branches)
        is_product = step.is_product or self._kinds.has(step.node, Kind.APPLY)
        return Use(
            Role.FORWARD, step.node, step.tap, layer, step.way, step.route, step.part, branches, is_product
        )
