"""Towers that seem meant to be one: built alike, each on an input of its own, and then brought together.

    a -> left_tower  -> distance        a -> conv_input      -> fc_input      -> distance
    b -> right_tower ---'               b -> conv_validation -> fc_validation ---'

    anchor, positive -> encoder -> loss
    negative -> rebuilt_encoder ---'

Left alone: a stack, whose blocks take each other's results; projections of one input; a twin that is
copied to, frozen or untrained, as a target network is; twins that are all reused; single layers whose results
are not compared; and the like front ends of unlike networks, as an encoder's and a decoder's embeddings are.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import pairwise, zip_longest

import networkx as nx

from tb_varhide.analysis.flow import taking
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.graph import Flags, spread, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import stem
from tb_varhide.model.tensors import output_shape
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings.finding import MOST_EVIDENCE, Finding, like_siblings, shapes, sorted_names
from tb_varhide.wording import listed

Tensor = tuple[int, int]


def look_alikes(structure: Structure) -> Iterator[Finding]:
    towers = _Towers(structure)
    for weights in like_siblings(structure):
        by_form: dict[Hashable, dict[int, set[Tensor]]] = defaultdict(dict)
        for scope, own in weights.items():
            if (inputs := towers.fresh_inputs(scope)) and towers.stands_alone(scope, own):
                by_form[towers.form(scope, own, inputs)][scope] = inputs
        for twins in map(towers.with_own_input, by_form.values()):
            if len(twins) > 1:
                yield from _findings(structure, towers, {twin: weights[twin] for twin in twins})


def _findings(
    structure: Structure, towers: _Towers, twins: dict[int, frozenset[Holding]]
) -> Iterator[Finding]:
    """Twins belong together if they go on alike, or if their names say that they come from the same code."""
    onward = towers.onward(list(twins))
    scopes = structure.analysis.scopes
    by_rest: dict[Hashable, list[int]] = defaultdict(list)
    by_name: dict[Hashable, list[int]] = defaultdict(list)
    for twin in twins:
        by_rest[frozenset(shapes(onward[twin]).items())].append(twin)
        by_name[stem(scopes.leaves[twin])].append(twin)
    links = nx.Graph(pair for some in (*by_rest.values(), *by_name.values()) for pair in pairwise(some))
    for group in map(sorted, nx.connected_components(links)):
        goes_on_alike = any(set(group) <= set(some) for some in by_rest.values())
        weights = {twin: twins[twin].union(onward[twin] if goes_on_alike else ()) for twin in group}
        first, second = group[:2]
        if all(map(towers.is_reused, group)) or not towers.are_brought_together(
            first, second, weights[first]
        ):
            continue
        owned = {scopes.paths[twin]: sorted_names(some) for twin, some in weights.items()}
        evidence = ["same ops and shapes; each has an input of its own, and their results meet"]
        evidence += [f"{name} has its own {listed(some, 2)}" for name, some in owned.items()]
        layers = ", with the layers after them," if goes_on_alike and onward[first] else ""
        message = f"{listed(list(owned))}{layers} look alike, but share no weights"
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
        """Whoever copies to a tower, or lends its weights, knows that it is one of its own."""
        structure, scopes, calls = self._structure, self._scopes, self._calls(scope)
        inside = set(calls)
        around = {outer for call in calls for outer in scopes.chain(call)}
        sites = (site for weight in weights for site in structure.owner(weight).sites)
        is_lent = any(site not in around and inside.isdisjoint(scopes.chain(site)) for site in sites)
        return self._targets.isdisjoint(weights) and not (is_lent and any(map(structure.is_shared, weights)))

    def is_reused(self, scope: int) -> bool:
        return self._count_calls(scope) > 1

    def fresh_inputs(self, scope: int) -> set[Tensor]:
        """The data that its calls take, on which no weight that is used only once has worked yet."""
        found: set[Tensor] = set()
        for call in filter(self._takes_fresh.__getitem__, self._calls(scope)):
            nodes = set(self._nodes_in(call))
            tensors = (tensor for node in nodes for tensor in self._graph.tensors_into(node))
            found |= {t for t in tensors if min(t) >= 0 and t[0] not in nodes and self._is_fresh[t[0]]}
        return found

    def form(self, scope: int, weights: frozenset[Holding], inputs: set[Tensor]) -> Hashable:
        graph, usage = self._graph, self._analysis.usage
        nodes, entries = self._nodes_in(scope), self._structure.calls.entries(scope)
        closed = (node for node in nodes if self._scopes.of_node[node] in self._analysis.stated_calls)
        unshaped = (v for v in weights if isinstance(v, Variable) and v.facts.shape is None)
        return (
            # Where a weight's shape is unknown, that of its result tells its width.
            frozenset(output_shape(graph.definition(u.node), 0) for v in unshaped for u in usage[v].forward),
            frozenset((op, count / entries) for op, count in Counter(graph.ops[n] for n in nodes).items()),
            frozenset(map(self._analysis.program.configuration, closed)),
            frozenset(output_shape(graph.definition(node), port) for node, port in inputs),
            frozenset((usage[v].trained, v.facts.trainable) for v in weights if isinstance(v, Variable)),
        )

    def with_own_input(self, twins: dict[int, set[Tensor]]) -> list[int]:
        origins = {twin: self._origins(inputs) for twin, inputs in twins.items()} if len(twins) > 1 else {}
        takers = Counter(origin for some in origins.values() for origin in some)
        own = {twin: sum(takers[origin] == 1 for origin in some) for twin, some in origins.items()}
        return [twin for twin, count in own.items() if count >= self._count_calls(twin)]

    def onward(self, twins: list[int]) -> dict[int, set[Holding]]:
        """The weights that work on each twin's result alone, before it meets another's."""
        graph, computes = self._graph, self._analysis.computes
        own = {twin: [node for call in self._calls(twin) for node in self._nodes_in(call)] for twin in twins}
        takers: Counter[int] = Counter()

        def after(nodes: list[int]) -> list[int]:
            """A node that two have reached belongs to none, so that no later walk need pass it."""
            steps = walk(-1, lambda node: nodes if node < 0 else filter(is_open, graph.consumers[node]))
            reached = list(steps)[1:]
            takers.update(reached)
            return reached[len(nodes) :]

        def is_open(node: int) -> bool:
            return bool(computes[node]) and takers[node] < 2

        reached = {twin: after(nodes) for twin, nodes in own.items()}
        weights = {
            twin: {weight for node in nodes if takers[node] == 1 for weight in self._weights_at.get(node, ())}
            for twin, nodes in reached.items()
        }
        users = Counter(weight for some in weights.values() for weight in some)
        return {twin: {weight for weight in some if users[weight] == 1} for twin, some in weights.items()}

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

    def _calls(self, scope: int) -> tuple[int, ...]:
        family, _ = self._structure.paths.numbered.get(scope, (None, 0))
        return family.calls if family else (scope,)

    def _count_calls(self, scope: int) -> int:
        return sum(map(self._structure.calls.entries, self._calls(scope)))

    def _nodes_in(self, scope: int) -> list[int]:
        scopes = self._scopes
        nodes = (node for inner in walk(scope, scopes.children.__getitem__) for node in scopes.nodes[inner])
        return [
            node for node in nodes if self._analysis.computes[node] and not self._kinds.has(node, Kind.INPUT)
        ]

    @cached_property
    def _weights_at(self) -> dict[int, list[Holding]]:
        found: dict[int, list[Holding]] = defaultdict(list)
        for variable, usage in self._analysis.usage.items():
            for use in usage.forward if usage.kind == "weight" else ():
                found[use.node].append(variable)
        for scope, module in self._analysis.stated_calls.items():
            for node in self._scopes.nodes[scope] if module.unlisted_weights else ():
                found[node].append(module)
        return found

    @cached_property
    def _takes_fresh(self) -> list[int]:
        """By scope, how many of its nodes take fresh data."""
        counts: list[int] = self._scopes.count(taking(self._graph, self._is_fresh)).tolist()
        return counts

    @cached_property
    def _is_fresh(self) -> Flags:
        analysis, graph = self._analysis, self._graph
        once = [u.node for usage in analysis.usage.values() if not usage.shared for u in usage.forward]
        for scope, module in analysis.stated_calls.items():
            if module.unlisted_weights and not self._structure.is_shared(module):
                once += self._scopes.nodes[scope]
        worked_on = spread(once, graph.consumers, walls=~analysis.flow.active)
        return spread(self._kinds.nodes(Kind.INPUT), graph.consumers, walls=worked_on | ~analysis.flow.active)
