"""Keep the paths that ran through removed nodes: `a -> (Cast) -> b` becomes `a -> b`.

Where many paths meet in a removed node and part again, joining every origin to every target would multiply
the edges. A junction then takes the node's place:

    a, b, c, ... -> (Concat) -> x, y, z, ...    becomes    a, b, c, ... -> junction -> x, y, z, ...
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, Ints, members, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.model.scopes import ROOT
from tb_varhide.passes.draft import Draft

_MOST_CROSSINGS = 24  # origins times ways on, in one removed node

Bridge = tuple[int, int, int]  # source, port, target
_Tensors = dict[tuple[int, int], None]  # (node, port), in order


def bridge_gaps(draft: Draft) -> None:
    graph = draft.graph
    # A constant belongs to the op that is gone, and is no path through it.
    paths = graph.is_data & ~draft.hidden & ~draft.of_kind(Kind.CONSTANT)[graph.sources]
    if draft.removed.any():
        ends = (graph.sources[paths], graph.ports[paths], graph.targets[paths])
        draft.bridges, draft.junctions = find_bridges(*ends, draft.removed)
    if draft.junctions:
        _place_junctions(draft)


def find_bridges(sources: Ints, ports: Ints, targets: Ints, removed: Flags) -> tuple[list[Bridge], list[int]]:
    """For these edges and removed nodes: the new edges, and the removed nodes that become junctions."""
    bridges: list[Bridge] = []
    junctions: list[int] = []
    leaving = removed[sources] & ~removed[targets]
    if not leaving.any():
        return bridges, junctions
    within = removed[sources] & removed[targets]
    in_gap = spread(sources[leaving].tolist(), Adjacency(len(removed), targets[within], sources[within]))
    edges = leaving | in_gap[targets]
    knot_of, order = _knots(members(in_gap), sources[within & edges], targets[within & edges])

    inputs: dict[int, _Tensors] = defaultdict(dict)
    takers: dict[int, set[int]] = defaultdict(set)
    ends = (column[edges].tolist() for column in (sources, ports, targets))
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

    def bridges_to(target: int) -> Iterator[Bridge]:
        return ((source, port, target) for source, port in gather(target) if source != target)

    for knot in order:
        found, ways = gather(knot), len(takers[knot])
        if len(found) > 1 and ways > 1 and len(found) * ways > _MOST_CROSSINGS:
            junctions.append(knot)
            bridges += [(source, port, knot) for source, port in found]
            found = {(knot, 0): None}
        origins[knot] = found
    for target in dict.fromkeys(targets[leaving].tolist()):
        bridges += bridges_to(target)
    return bridges, junctions


def _knots(nodes: list[int], tails: Ints, heads: Ints) -> tuple[dict[int, int], Iterable[int]]:
    """The nodes of a loop reach each other, so its first stands for all. Also gives those in flow order."""
    if (tails < heads).all():  # as most graphs are written
        return {node: node for node in nodes}, nodes
    import networkx as nx  # it takes a tenth of a second to import

    gap: nx.DiGraph[int] = nx.DiGraph()
    gap.add_nodes_from(nodes)
    gap.add_edges_from(zip(tails.tolist(), heads.tolist(), strict=True))
    acyclic = nx.condensation(gap)
    firsts = {vertex: min(acyclic.nodes[vertex]["members"]) for vertex in nx.topological_sort(acyclic)}
    return {node: firsts[vertex] for node, vertex in acyclic.graph["mapping"].items()}, firsts.values()


def _place_junctions(draft: Draft) -> None:
    """Each goes into the innermost of its boxes that also holds a neighbour, so no hidden box comes back."""
    tree, around = draft.tree.copy(), draft.tree.around_node.tolist()
    near: dict[int, set[int]] = {junction: set() for junction in draft.junctions}
    for source, _, target in draft.bridges:
        for junction, neighbour in ((source, target), (target, source)):
            if junction in near and neighbour not in near:
                near[junction].update(tree.chain(around[neighbour]))
    for junction, boxes in near.items():
        tree.place(junction, next(filter(boxes.__contains__, tree.chain(around[junction])), ROOT), "junction")
    draft.tree = tree
