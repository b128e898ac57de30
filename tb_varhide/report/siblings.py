"""Findings from sibling scopes that have one base name: look-alikes, and partial sharing."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

import networkx as nx
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.variables import Variable
from tb_varhide.model.graph import walk
from tb_varhide.model.names import stem
from tb_varhide.model.stored import ATTR_PREFIX
from tb_varhide.report.finding import Finding, sorted_names
from tb_varhide.wording import listed

_MOST_EVIDENCE = 6


class SiblingFinder:
    def __init__(self, structure: Structure) -> None:
        self._calls, self._analysis = structure.calls, structure.analysis
        self._graph, self._scopes = self._analysis.graph, self._analysis.scopes

    def findings(self) -> Iterator[Finding]:
        scopes, calls = self._scopes, self._calls
        families: dict[tuple[int, str], list[int]] = defaultdict(list)
        for scope in sorted(filter(calls.is_layer, self._analysis.used_in)):
            # Later calls of a module would only repeat what its first call shows.
            if all(calls.numbered.get(outer, (None, 1))[1] == 1 for outer in scopes.chain(scope)):
                families[scopes.parents[scope], stem(scopes.leaves[scope])].append(scope)
        for family in families.values():
            if len(family) > 1:
                weights = {
                    scope: self._analysis.weights_among(self._analysis.used_in[scope]) for scope in family
                }
                links = nx.Graph((scope, variable) for scope in family for variable in weights[scope])
                groups = [
                    sorted(n for n in part if isinstance(n, int)) for part in nx.connected_components(links)
                ]
                yield from (
                    self._partial(g, weights) for g in groups if len({weights[scope] for scope in g}) > 1
                )
                yield from self._look_alikes([group[0] for group in groups if len(group) == 1], weights)

    def _partial(self, group: list[int], weights: dict[int, frozenset[Variable]]) -> Finding:
        names = [self._scopes.paths[scope] for scope in group]
        common = frozenset.intersection(*(weights[scope] for scope in group))
        odd = {name: sorted_names(weights[scope] - common) for name, scope in zip(names, group, strict=True)}
        evidence = [f"only some of them use {listed(own)}: {name} does" for name, own in odd.items() if own]
        if len(group) == 2:
            evidence = [f"only {name} uses {listed(own)}" for name, own in odd.items() if own]
        evidence = [f"all use {listed(sorted_names(common))}"] * bool(common) + evidence[:_MOST_EVIDENCE]
        variables = sorted({name for own in odd.values() for name in own})
        return Finding(
            "partial_sharing", f"{listed(names)} share only part of their weights", names, variables, evidence
        )

    def _look_alikes(self, loners: list[int], weights: dict[int, frozenset[Variable]]) -> Iterator[Finding]:
        by_shapes: dict[Hashable, list[int]] = defaultdict(list)
        for scope in loners:
            by_shapes[frozenset(Counter(v.facts.shape for v in weights[scope]).items())].append(scope)
        nodes = {
            scope: self._nodes_in(scope) for some in by_shapes.values() if len(some) > 1 for scope in some
        }
        by_form: dict[Hashable, list[int]] = defaultdict(list)
        for shapes, some in by_shapes.items():
            for scope in filter(nodes.__contains__, some):
                by_form[shapes, self._form(nodes[scope])].append(scope)
        for twins in by_form.values():
            own = weights[twins[0]]
            has_layers = len({use.layer for v in own for use in self._analysis.usage[v].forward[:1]}) > 1
            has_shapes = all(v.facts.shape is not None or v.is_layer for v in own)
            if len(twins) < 2 or not (has_layers or has_shapes):
                continue
            # A stack of like layers is ordinary. Twins are suspect side by side, or as a lone pair of blocks.
            suspects, why = self._with_own_input(twins, nodes), "each has an input of its own"
            if len(suspects) < 2 and has_layers and len(loners) == 2:
                suspects, why = twins, "they are the only two of their name"
            if len(suspects) > 1:
                names = [self._scopes.paths[scope] for scope in suspects]
                owned = [sorted_names(weights[scope]) for scope in suspects]
                evidence = [f"same base name, ops{' and weight shapes' * has_shapes}; {why}"]
                evidence += [
                    f"{name} has its own {listed(some, 2)}" for name, some in zip(names, owned, strict=True)
                ]
                message = f"{listed(names)} look alike, but share no weights"
                variables = [name for some in owned for name in some]
                yield Finding("look_alikes", message, names, variables, evidence[:_MOST_EVIDENCE])

    def _nodes_in(self, scope: int) -> list[int]:
        analysis, scopes = self._analysis, self._scopes
        nodes = (node for inner in walk(scope, scopes.children.__getitem__) for node in scopes.nodes[inner])
        return [node for node in nodes if analysis.computes[node]]

    def _form(self, nodes: list[int]) -> Hashable:
        if self._analysis.model.kind == "ops":
            return frozenset(Counter(self._graph.ops[node] for node in nodes).items())
        return tuple(_configuration(self._graph.definition(node)) for node in nodes)

    def _with_own_input(self, twins: list[int], nodes: dict[int, list[int]]) -> list[int]:
        """The twins that take data which no other twin takes or makes."""
        graph, active = self._graph, self._analysis.flow.active
        in_twins = {node for twin in twins for node in nodes[twin]}
        taken = {
            twin: {
                t
                for node in nodes[twin]
                for t in graph.tensors_into(node)
                if t[1] >= 0 <= t[0] and active[t[0]]
            }
            for twin in twins
        }
        takers = Counter(tensor for tensors in taken.values() for tensor in tensors)
        from_twins = set(in_twins)

        def is_fresh(source: int) -> bool:
            if any(node in from_twins for node in walk(source, graph.inputs.__getitem__)):
                from_twins.add(source)
            return source not in from_twins

        return [twin for twin in twins if any(takers[t] == 1 and is_fresh(t[0]) for t in sorted(taken[twin]))]


def _configuration(layer: NodeDef) -> Hashable:
    """A layer's class and settings, without what differs from one layer object to the next."""
    keys = sorted(key for key in layer.attr if key != "name" and not key.startswith(ATTR_PREFIX))
    return layer.op, *((key, layer.attr[key].SerializeToString()) for key in keys)
