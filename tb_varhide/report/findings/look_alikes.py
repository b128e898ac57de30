"""Towers that seem meant to be one: built alike, each on an input of its own, and then brought together.

Left alone: a stack, whose blocks take each other's results; projections of one input; a twin that is
copied to, frozen or untrained, as a target network is; and single layers whose results are not compared.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import zip_longest

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import Flags, spread, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Holding
from tb_varhide.model.tensors import output_shape
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import MOST_EVIDENCE, Finding, like_siblings, sorted_names
from tb_varhide.wording import listed

Tensor = tuple[int, int]


def look_alikes(structure: Structure) -> Iterator[Finding]:
    towers, paths = _Towers(structure), structure.analysis.scopes.paths
    for weights in like_siblings(structure):
        by_form: dict[Hashable, dict[int, set[Tensor]]] = defaultdict(dict)
        for scope, own in weights.items():
            if towers.stands_alone(scope, own) and (inputs := towers.fresh_inputs(scope)):
                by_form[towers.form(scope, own, inputs)][scope] = inputs
        for twins in map(towers.with_own_input, by_form.values()):
            if len(twins) > 1 and towers.are_brought_together(twins[0], twins[1], weights[twins[0]]):
                owned = {paths[scope]: sorted_names(weights[scope]) for scope in twins}
                evidence = ["same base name, ops and weights; each has an input of its own"]
                evidence += [f"{name} has its own {listed(some, 2)}" for name, some in owned.items()]
                message = f"{listed(list(owned))} look alike, but share no weights"
                variables = [name for some in owned.values() for name in some]
                yield Finding("look_alikes", message, list(owned), variables, evidence[:MOST_EVIDENCE])


class _Towers:
    def __init__(self, structure: Structure) -> None:
        self._structure, self._analysis = structure, structure.analysis
        self._graph, self._scopes, self._kinds = (
            self._analysis.graph,
            self._analysis.scopes,
            self._analysis.kinds,
        )
        self._targets = {copy.target for copy in structure.training.copies}

    def stands_alone(self, scope: int, weights: frozenset[Holding]) -> bool:
        """Whoever reuses a tower or copies to it knows that it is one of its own."""
        structure = self._structure
        sites = (site for weight in weights for site in structure.owner(weight).sites)
        is_reused = structure.calls.entries(scope) > 1 or any(
            not (self._scopes.contains(scope, site) or self._scopes.contains(site, scope)) for site in sites
        )
        return self._targets.isdisjoint(weights) and not (
            is_reused and any(map(structure.is_shared, weights))
        )

    def fresh_inputs(self, scope: int) -> set[Tensor]:
        """The data that it takes, on which no weight that is used only once has worked yet."""
        nodes = set(self._nodes_in(scope))
        tensors = (tensor for node in nodes for tensor in self._graph.tensors_into(node))
        return {
            (s, port) for s, port in tensors if min(s, port) >= 0 and s not in nodes and self._is_fresh[s]
        }

    def form(self, scope: int, weights: frozenset[Holding], inputs: set[Tensor]) -> Hashable:
        graph, usage = self._graph, self._analysis.usage
        nodes = self._nodes_in(scope)
        closed = (node for node in nodes if self._scopes.of_node[node] in self._analysis.stated_calls)
        unshaped = (v for v in weights if isinstance(v, Variable) and v.facts.shape is None)
        return (
            # Where a weight's shape is unknown, that of its result tells its width.
            frozenset(output_shape(graph.definition(u.node), 0) for v in unshaped for u in usage[v].forward),
            frozenset(Counter(graph.ops[node] for node in nodes).items()),
            frozenset(map(self._analysis.program.configuration, closed)),
            frozenset(output_shape(graph.definition(node), port) for node, port in inputs),
            frozenset((usage[v].trained, v.facts.trainable) for v in weights if isinstance(v, Variable)),
        )

    def with_own_input(self, twins: dict[int, set[Tensor]]) -> list[int]:
        origins = {twin: self._origins(inputs) for twin, inputs in twins.items()} if len(twins) > 1 else {}
        takers = Counter(origin for some in origins.values() for origin in some)
        return [twin for twin, some in origins.items() if any(takers[origin] == 1 for origin in some)]

    def are_brought_together(self, first: int, second: int, weights: frozenset[Holding]) -> bool:
        """Single layers must be compared: their sum or product is how attention and gates are written."""
        meeting = self._meeting(first, second)
        if meeting is None:
            return False
        return len(set(map(self._structure.owner, weights))) > 1 or self._kinds.has(meeting, Kind.DIFFERENCE)

    def _meeting(self, *twins: int) -> int | None:
        """The first op that takes something of both."""
        graph, computes = self._graph, self._analysis.computes

        def after(twin: int) -> Iterator[int]:
            nodes = self._nodes_in(twin)
            nodes = [node for node in nodes if not self._is_fresh[node]] or nodes
            return walk(-1, lambda node: nodes if node < 0 else filter(computes.item, graph.consumers[node]))

        seen: tuple[set[int], set[int]] = (set(), set())
        for pair in zip_longest(*map(after, twins), fillvalue=-1):
            for side, node in enumerate(pair):
                if node >= 0 and node in seen[1 - side]:
                    return node
                seen[side].add(node)
        return None

    def _origins(self, inputs: set[Tensor]) -> set[Tensor]:
        """The model's inputs, or the pieces cut from them, that the tensors are made of."""
        found, queue, seen = set(), list(inputs), set(inputs)
        for node, port in queue:
            if self._kinds.has(node, Kind.INPUT | Kind.SLICE | Kind.SPLIT):
                found.add((node, port))
            else:
                earlier = {t for t in self._graph.tensors_into(node) if min(t) >= 0 and self._is_fresh[t[0]]}
                queue += earlier - seen
                seen |= earlier
        return found

    def _nodes_in(self, scope: int) -> list[int]:
        scopes = self._scopes
        nodes = (node for inner in walk(scope, scopes.children.__getitem__) for node in scopes.nodes[inner])
        return [
            node for node in nodes if self._analysis.computes[node] and not self._kinds.has(node, Kind.INPUT)
        ]

    @cached_property
    def _is_fresh(self) -> Flags:
        analysis, graph = self._analysis, self._graph
        once = [u.node for usage in analysis.usage.values() if not usage.shared for u in usage.forward]
        for scope, module in analysis.stated_calls.items():
            if module.unlisted_weights and not self._structure.is_shared(module):
                once += self._scopes.nodes[scope]
        worked_on = spread(once, graph.consumers, walls=~analysis.flow.active)
        return spread(self._kinds.nodes(Kind.INPUT), graph.consumers, walls=worked_on | ~analysis.flow.active)
