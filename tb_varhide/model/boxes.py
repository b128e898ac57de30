"""The graph between the boxes of one scope. Scope s is box s, and node n is box `len(scopes) + n`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from tb_varhide.model.graph import Ints
from tb_varhide.model.scopes import Scopes

Arrows = Iterable[tuple[int, int]]


class SiblingArrows:
    """Each edge between nodes, lifted to the two sibling boxes that hold its ends."""

    def __init__(self, scopes: Scopes, sources: Ints, targets: Ints) -> None:
        above = np.concatenate([np.array(scopes.parents, np.intp), scopes.node_scopes])
        depths = np.array(scopes.depths)
        depths = np.concatenate([depths, depths[scopes.node_scopes] + 1])
        tails, heads = sources + len(scopes), targets + len(scopes)
        apart = np.flatnonzero(above[tails] != above[heads])
        while len(apart):
            tail, head = tails[apart], heads[apart]
            tails[apart] = np.where(depths[tail] >= depths[head], above[tail], tail)
            heads[apart] = np.where(depths[head] >= depths[tail], above[head], head)
            apart = apart[above[tails[apart]] != above[heads[apart]]]
        self._tails, self._heads = tails[tails != heads], heads[tails != heads]
        self._parents = above[self._tails]
        self._order = np.argsort(self._parents, kind="stable")

    def within(self, scope: int) -> list[tuple[int, int]]:
        low, high = np.searchsorted(self._parents, [scope, scope + 1], sorter=self._order)
        chosen = self._order[low:high]
        return list(
            dict.fromkeys(zip(self._tails[chosen].tolist(), self._heads[chosen].tolist(), strict=True))
        )


def is_acyclic_when_merged(arrows: Arrows, groups: Sequence[Sequence[int]]) -> bool:
    """Whether no loop is left once each of the disjoint groups is one box. Then none closes a false one."""
    merged = {box: group[0] for group in groups for box in group}
    sorter: TopologicalSorter[int] = TopologicalSorter()
    for tail, head in {(merged.get(tail, tail), merged.get(head, head)) for tail, head in arrows}:
        if tail != head:
            sorter.add(head, tail)
    try:
        sorter.prepare()
    except CycleError:
        return False
    return True
