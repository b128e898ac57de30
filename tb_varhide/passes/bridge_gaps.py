"""Keep the paths that ran through removed nodes: `a -> (Cast) -> b` becomes `a -> b`.

Where many paths meet in a removed node and part again, joining every origin to every target would multiply
the edges. A junction then takes the node's place:

    a, b, c, ... -> (Concat) -> x, y, z, ...    becomes    a, b, c, ... -> junction -> x, y, z, ...
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

import networkx as nx

from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, members, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import FreshNames, join, outwards, parent
from tb_varhide.passes.draft import Draft

_MOST_CROSSINGS = 24  # origins times ways on, in one removed node

_Tensors = dict[tuple[int, int], None]  # (node, port), in order


def bridge_gaps(draft: Draft) -> None:
    graph, removed = draft.graph, draft.removed
    # A constant belongs to the op that is gone, and is no path through it.
    carries = graph.is_data & ~draft.hidden & ~draft.of_kind(Kind.CONSTANT)[graph.sources]
    leaving = carries & removed[graph.sources] & ~removed[graph.targets]
    if not leaving.any():
        return
    within = carries & removed[graph.sources] & removed[graph.targets]
    backwards = Adjacency(len(graph), graph.targets[within], graph.sources[within])
    in_gap = spread(graph.sources[leaving].tolist(), backwards)
    edges = leaving | (carries & in_gap[graph.targets])
    knot_of, order = _knots(draft, in_gap, within & edges)

    inputs: dict[int, _Tensors] = defaultdict(dict)
    takers: dict[int, set[int]] = defaultdict(set)
    ends = (column[edges].tolist() for column in (graph.sources, graph.ports, graph.targets))
    for source, port, target in zip(*ends, strict=True):
        tail, head = knot_of.get(source, source), knot_of.get(target, target)
        if tail != head:
            inputs[head][tail, 0 if source in knot_of else port] = None
            takers[tail].add(head)

    origins: dict[int, _Tensors] = {}

    def gather(node: int) -> _Tensors:
        parts = [origins.get(source, {(source, port): None}) for source, port in inputs[node]]
        # A long set has no other taker, or it would be a junction. To copy it would be quadratic.
        longest = max(parts, key=len, default={})
        found = longest if len(longest) > _MOST_CROSSINGS else {}
        for part in parts:
            if part is not found:
                found.update(part)
        return found

    def bridges_to(target: int) -> Iterator[tuple[int, int, int]]:
        return ((source, port, target) for source, port in gather(target) if source != target)

    for knot in order:
        found, ways = gather(knot), len(takers[knot])
        if len(found) > 1 and ways > 1 and len(found) * ways > _MOST_CROSSINGS:
            draft.junctions.append(knot)
            draft.bridges += [(source, port, knot) for source, port in found]
            found = {(knot, 0): None}
        origins[knot] = found
    for target in dict.fromkeys(graph.targets[leaving].tolist()):
        draft.bridges += bridges_to(target)
    _name_junctions(draft)


def _knots(draft: Draft, in_gap: Flags, edges: Flags) -> tuple[dict[int, int], Iterable[int]]:
    """The nodes of a loop reach each other, so its first stands for all. Also gives those in flow order."""
    tails, heads = draft.graph.sources[edges], draft.graph.targets[edges]
    nodes = members(in_gap)
    if (tails < heads).all():  # as most graphs are written
        return {node: node for node in nodes}, nodes
    gap: nx.DiGraph[int] = nx.DiGraph()
    gap.add_nodes_from(nodes)
    gap.add_edges_from(zip(tails.tolist(), heads.tolist(), strict=True))
    acyclic = nx.condensation(gap)
    firsts = {vertex: min(acyclic.nodes[vertex]["members"]) for vertex in nx.topological_sort(acyclic)}
    return {node: firsts[vertex] for node, vertex in acyclic.graph["mapping"].items()}, firsts.values()


def _name_junctions(draft: Draft) -> None:
    """Each goes into the innermost of its scopes that also holds a neighbour, so no hidden box comes back."""
    if not draft.junctions:
        return
    names = draft.names = list(draft.names)
    near: dict[int, set[str]] = {junction: {""} for junction in draft.junctions}
    for source, _, target in draft.bridges:
        for junction, neighbour in ((source, target), (target, source)):
            if junction in near and neighbour not in near:
                near[junction].update(outwards(parent(names[neighbour])))
    homes = [next(scope for scope in outwards(parent(names[node])) if scope in near[node]) for node in near]
    fresh = FreshNames([*names, *draft.graph.names, *draft.scope_paths])
    for junction, name in zip(near, fresh.claim_all([join(home, "junction") for home in homes]), strict=True):
        names[junction] = name
