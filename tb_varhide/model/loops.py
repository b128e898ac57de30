"""The loops among the boxes of one scope: which merges would close one, and the order that they leave."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

import networkx as nx

from tb_varhide.model.boxes import Arrows


def false_loops(arrows: Arrows, groups: Sequence[Sequence[int]]) -> dict[int, int]:
    """Merge each group into one box, in turn, unless that closes a loop.

    Gives the numbers of the groups that would, each with a box on its loop.
    """
    # A loop that is there already is one vertex: merging within it shows nothing new.
    acyclic = _condensed((box for group in groups for box in group), arrows)
    vertices = {
        number: {acyclic.graph["mapping"][box] for box in group} for number, group in enumerate(groups)
    }
    loops = _loops_alone(acyclic, vertices)
    loops |= _loops_together(
        acyclic, {number: own for number, own in vertices.items() if number not in loops}
    )
    return {number: min(acyclic.nodes[loops[number]]["members"]) for number in sorted(loops)}


def _loops_alone(acyclic: nx.DiGraph[int], groups: dict[int, set[int]]) -> dict[int, int]:
    """The groups that a path leaves and enters again. One sweep carries a bit for each group."""
    groups_of: dict[int, list[int]] = defaultdict(list)
    for number, own in groups.items():
        for vertex in own:
            groups_of[vertex].append(number)
    upstream: dict[int, int] = {}
    loops: dict[int, int] = {}
    for vertex in nx.topological_sort(acyclic):
        bits = upstream.pop(vertex, 0) | sum(1 << number for number in groups_of.get(vertex, ()))
        for head in acyclic[vertex] if bits else ():
            upstream[head] = upstream.get(head, 0) | bits
            for number in groups_of.get(head, ()):
                if vertex not in groups[number] and bits >> number & 1:
                    loops.setdefault(number, vertex)
    return loops


def _loops_together(acyclic: nx.DiGraph[int], groups: dict[int, set[int]]) -> dict[int, int]:
    """The groups that close a loop only once earlier ones are merged."""
    if len(groups) < 2:
        return {}
    # Only a vertex on a loop with all groups merged can be on one with some of them merged.
    all_merged: nx.DiGraph[int] = nx.DiGraph(acyclic.edges)
    for own in groups.values():
        nx.add_cycle(all_merged, sorted(own))
    region_of = {v: i for i, part in enumerate(nx.strongly_connected_components(all_merged)) for v in part}
    merged: dict[int, set[int]] = {}

    def way_back(inside: set[int]) -> int | None:
        region = region_of[min(inside)]
        queue = [v for tail in inside for v in acyclic[tail] if v not in inside and region_of[v] == region]
        seen: set[int] = set()
        for vertex in queue:
            for tail in () if vertex in seen else merged.get(vertex, {vertex}):
                seen.add(tail)
                if not inside.isdisjoint(acyclic[tail]):
                    return tail
                queue += [head for head in acyclic[tail] if region_of[head] == region]
        return None

    loops = {}
    for number, own in groups.items():
        inside = set().union(*(merged.get(vertex, {vertex}) for vertex in own))
        if (vertex := way_back(inside)) is None:
            merged.update(dict.fromkeys(inside, inside))
        else:
            loops[number] = vertex
    return loops


def _condensed(boxes: Iterable[int], arrows: Arrows) -> nx.DiGraph[int]:
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(boxes)
    graph.add_edges_from(arrows)
    return nx.condensation(graph)
