"""Who uses each variable, in which role, and by which way it gets there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tb_varhide.analysis import ops
from tb_varhide.analysis.flow import Flow
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.roles import Roles
from tb_varhide.analysis.variables import Variable
from tb_varhide.analysis.writes import Role
from tb_varhide.model.expansion import Branch, Expansion
from tb_varhide.model.graph import walk
from tb_varhide.model.scopes import ROOT

# A value mixed from more variables than this is a computation, not a transformed weight.
_MOST_MIXED = 16
_LONGEST_WAY = 12
_DEEPEST_BRANCH = 8


@dataclass(frozen=True, slots=True)
class Use:
    role: Role
    node: int  # where the variable, transformed or not, meets the model's data
    tap: int  # the first op that takes it
    layer: int = ROOT
    way: tuple[str, ...] = ()  # the op types from the tap up to the node
    part: tuple[Hashable, ...] = ()  # which slice of the variable
    branches: tuple[Branch, ...] = ()


class _Step(NamedTuple):
    node: int
    tap: int
    way: tuple[str, ...] = ()
    part: tuple[Hashable, ...] = ()
    branches: tuple[Branch, ...] = ()
    reduced: bool = False


class UseFinder:
    def __init__(self, flow: Flow, layers: Layers, roles: Roles, expansion: Expansion) -> None:
        self._flow, self._graph, self._layers, self._expansion = flow, flow.graph, layers, expansion
        self._roles: list[int] = roles.tolist()
        self._active: list[bool] = flow.active.tolist()
        self._writes = set(ops.nodes_where(flow.graph, ops.is_write))
        self._mixed: Counter[int] = Counter()
        self._live: dict[int, set[int]] = {}

    def uses_of(self, variable: Variable) -> list[Use]:
        if variable.is_layer:
            scopes = self._flow.scopes
            return [Use(Role.FORWARD, node, node, scopes.of_node[node]) for node in variable.nodes]
        others: dict[int, Use] = {}
        taps: dict[int, _Step] = {}
        for step in self._taps(variable):
            role = Role(self._roles[step.node])
            if self._graph.ops[step.node] in ops.GRADIENT_STORES:
                role = Role.GRADIENT
            if role == Role.FORWARD or (role == Role.METRIC and step.node in self._writes):
                taps.setdefault(step.node, step)
            elif role != Role.METRIC:
                others.setdefault(step.node, Use(role, step.node, step.node))
        forward, penalties = self._follow(variable, list(taps.values()))
        uses = self._without_probes([self._use(step) for step in forward])
        uses += [Use(Role.REGULARIZER, tap, tap) for tap in penalties - {use.tap for use in uses}]
        return sorted([*uses, *others.values()], key=lambda use: use.node)

    def _taps(self, variable: Variable) -> Iterator[_Step]:
        carriers = self._flow.carriers
        queue: list[tuple[int, tuple[Branch, ...]]] = [(node, ()) for node in variable.nodes]
        seen = set(variable.nodes)
        for carrier, branches in queue:
            for consumer in self._graph.consumers[carrier]:
                inside = self._entered(branches, carrier, consumer)
                if carriers.get(consumer) is not variable:
                    if self._graph.ops[consumer] not in ops.SHAPE_READERS:
                        yield _Step(consumer, consumer, branches=inside)
                elif consumer not in seen:
                    seen.add(consumer)
                    queue.append((consumer, inside))

    def _follow(self, variable: Variable, taps: list[_Step]) -> tuple[list[_Step], set[int]]:
        """Follow the variable through its transformations, to its forward uses and its penalties."""
        graph, queue = self._graph, list(taps)
        seen = {(step.node, False) for step in taps}
        met: dict[bool, list[_Step]] = {False: [], True: []}
        penalties = set()
        for step in queue:
            node, op = step.node, graph.ops[step.node]
            if node in self._writes and self._flow.carriers.get(graph.inputs[node][0]) is not variable:
                continue  # feeding another variable's state applies nothing
            if self._active[node] or node in self._writes or self._mixed[node] >= _MOST_MIXED:
                met[step.reduced].append(step)
                continue
            self._mixed[node] += 1
            reduced = step.reduced or op in ops.REDUCTIONS
            if reduced:
                penalties.add(step.tap)
            way = step.way if op in ops.CARRIERS else (*step.way, op)[:_LONGEST_WAY]
            for consumer in graph.consumers[node]:
                skipped = (
                    graph.ops[consumer] in ops.SHAPE_READERS or graph.ops[consumer] in ops.GRADIENT_STORES
                )
                if not (skipped or self._roles[consumer] or (consumer, reduced) in seen):
                    seen.add((consumer, reduced))
                    part = (*step.part, *self._part_taken(node, consumer))[:_LONGEST_WAY]
                    branches = self._entered(step.branches, node, consumer)
                    queue.append(_Step(consumer, step.tap, way, part, branches, reduced))
        direct = [step for step in met[False] if graph.ops[step.node] not in ops.JUNCTIONS]
        if direct or met[False]:
            # A norm that flows back into the weight is part of its transformation.
            rejoined = {step.tap for step in queue if step.reduced and (step.node, False) in seen}
            return direct or met[False][:1], penalties - rejoined
        scaling = [step for step in met[True] if graph.ops[step.node] not in ops.SUMS]
        # With no data in sight the variable itself is what the graph computes on.
        return (scaling, set()) if scaling else ([], penalties) if met[True] else (taps, set())

    def _part_taken(self, node: int, consumer: int) -> tuple[Hashable, ...]:
        graph = self._graph
        if graph.ops[node] in ops.SPLITTERS:
            return tuple(port for source, port in graph.tensors_into(consumer) if source == node)
        if graph.ops[node] in ops.SLICERS:
            bounds = (graph.definition(source).attr for source in graph.inputs[node][1:])
            return tuple(attrs["value"].SerializeToString() for attrs in bounds if "value" in attrs)
        return ()

    def _entered(self, branches: tuple[Branch, ...], source: int, consumer: int) -> tuple[Branch, ...]:
        graph = self._graph
        if graph.ops[source] not in ops.SWITCHES or len(graph.inputs[source]) < 2:
            return branches
        port = next(port for node, port in graph.tensors_into(consumer) if node == source)
        return (*branches, (graph.inputs[source][1], port))[:_DEEPEST_BRANCH]

    def _use(self, step: _Step) -> Use:
        layer = self._layers.of(step.node)
        if step.tap != step.node and self._flow.scopes.contains(layer, self._layers.of(step.tap)):
            layer = self._layers.of(step.tap)
        branches = (*self._expansion.branches.get(step.node, ()), *step.branches)[:_DEEPEST_BRANCH]
        return Use(Role.FORWARD, step.node, step.tap, layer, step.way, step.part, branches)

    def _without_probes(self, uses: list[Use]) -> list[Use]:
        """Keras runs a recurrent cell once before its loop, only to learn the shape of the result."""
        calls, caller, scopes = self._expansion.calls, self._expansion.caller, self._flow.scopes
        loops = {
            caller[use.node] for use in uses if use.node in caller and calls[caller[use.node]].kind == "loop"
        }
        around = {scopes.parents[scopes.of_node[loop]] for loop in loops} - {ROOT}

        def is_probe(use: Use) -> bool:
            scope = next((s for s in scopes.chain(scopes.of_node[use.node]) if s in around), None)
            return (
                scope is not None
                and caller.get(use.node) not in loops
                and use.node not in self._live_in(scope)
            )

        return [use for use in uses if not is_probe(use)] if around else uses

    def _live_in(self, scope: int) -> set[int]:
        """The nodes of a scope whose values leave it, or enter a loop."""
        if scope not in self._live:
            graph, scopes = self._graph, self._flow.scopes
            inside = {
                node for inner in walk(scope, scopes.children.__getitem__) for node in scopes.nodes[inner]
            }

            def counts(node: int) -> bool:
                return not self._roles[node] and graph.ops[node] not in ops.SHAPE_READERS

            exits = [
                node
                for node in inside
                if node in self._expansion.calls
                or any(c not in inside and counts(c) for c in graph.consumers[node])
            ]

            def back(node: int) -> list[int]:
                return exits if node < 0 else [s for s in graph.inputs[node] if s in inside and counts(node)]

            self._live[scope] = set(walk(-1, back))
        return self._live[scope]
