"""Puts the members of a frame into ranks: the entries in rank 0, the exits alone in the last."""

from __future__ import annotations

import math
from typing import NamedTuple

import networkx as nx

from tb_varhide.drawing.layout.level import Level

_LOOSE_PER_ROW = 4


class Ranking(NamedTuple):
    ranks: list[int]
    last: int
    rows: list[tuple[int, ...]]  # members that stand side by side in this order
    wraps: list[tuple[int, int]]  # unseen links that make a block of unconnected members, and no long row


def rank(level: Level) -> Ranking:
    members = range(len(level.members))
    gates = [member.gate for member in level.members]
    flow = [(tail.member, head.member) for tail, head, kind in level.legs if kind != "copy"]
    row_of = _rows(level, flow)
    joined = {end.member for leg in level.legs for end in (leg.tail, leg.head)}
    loose = [member for member in members if member not in joined and member not in row_of]
    per_row = max(_LOOSE_PER_ROW, math.ceil(math.sqrt(len(loose) / 2)))
    wraps = list(zip(loose, loose[per_row:], strict=False))

    # A row is ranked as its first member.
    leaders = [row_of.get(member, (member,))[0] for member in members]
    graph = _without_loops(members, [(leaders[tail], leaders[head]) for tail, head in flow + wraps])
    order = list(nx.topological_sort(graph))
    ranks = [int(gate != "entry") for gate in gates]
    for member in order:
        ranks[member] = max((ranks[before] + 1 for before in graph.pred[member]), default=ranks[member])
    last = 1 + max((ranks[member] for member in members if not gates[member]), default=0)
    # Each member sinks towards what it feeds, where that makes the arrows no longer in all.
    for member in reversed(order):
        if gates[member] == "exit":
            ranks[member] = last
        elif not gates[member] and len(graph.succ[member]) >= max(1, len(graph.pred[member])):
            ranks[member] = min(last if gates[after] else ranks[after] for after in graph.succ[member]) - 1
    return Ranking([ranks[leader] for leader in leaders], last, list(dict.fromkeys(row_of.values())), wraps)


def _rows(level: Level, flow: list[tuple[int, int]]) -> dict[int, tuple[int, ...]]:
    """Parallel calls, and a copy beside its source. Only members with no path between them share a row."""
    graph = _graph(range(len(level.members)), flow)
    copies = [
        [tail.member, head.member]
        for tail, head, kind in level.legs
        if kind == "copy" and tail.is_whole and head.is_whole
    ]
    row_of: dict[int, tuple[int, ...]] = {}
    for sequence in level.sequences + copies:
        last_of_rows: list[int] = []
        for member in sequence:
            related = {member} | nx.descendants(graph, member) | nx.ancestors(graph, member)
            beside = next((last for last in last_of_rows if last not in related), None)
            if beside is not None:
                row = row_of.get(beside, (beside,)) + row_of.get(member, (member,))
                row_of |= dict.fromkeys(row, row)
                graph.add_edges_from([(beside, member), (member, beside)])
                last_of_rows.remove(beside)
            last_of_rows.append(member)
    return row_of


def _without_loops(members: range, links: list[tuple[int, int]]) -> nx.DiGraph[int]:
    """The search begins at the members that nothing feeds, so a loop is cut where it comes back."""
    fed = {head for _, head in links}
    finished = nx.dfs_postorder_nodes(_graph(sorted(members, key=fed.__contains__), links))
    places = {member: place for place, member in enumerate(finished)}
    return _graph(members, [(tail, head) for tail, head in links if places[tail] > places[head]])


def _graph(members: range | list[int], links: list[tuple[int, int]]) -> nx.DiGraph[int]:
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(members)
    graph.add_edges_from(links)
    return graph
