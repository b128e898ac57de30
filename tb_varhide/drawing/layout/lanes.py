"""Keeps a lane free for a leg in each rank that it passes, so that it only ever turns between two ranks."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import pairwise

from tb_varhide.drawing.layout.level import End, Leg, Level
from tb_varhide.drawing.layout.ranks import rank


class Layering:
    """Lanes are numbered after the members, and have their entries in `ranks`."""

    def __init__(self, level: Level) -> None:
        self.ranks, self.last, self.rows, self.wraps = rank(level)
        self.ties: dict[Leg, None] = {}  # between neighbouring ranks
        self._numbers: dict[tuple[Hashable, int], int] = {}
        self.lanes = [[lane.member for lane in self._lanes_of(leg)] for leg in level.legs]

    def is_level(self, leg: Leg) -> bool:
        """It joins two whole members of one rank, and needs no lane."""
        tail, head, _ = leg
        return tail.is_whole and head.is_whole and self.ranks[tail.member] == self.ranks[head.member]

    def _lanes_of(self, leg: Leg) -> list[End]:
        tail, head, kind = leg
        start, end = self.ranks[tail.member], self.ranks[head.member]
        if self.is_level(leg):
            return []
        if start < end:
            # Legs from one place share their lanes.
            lanes = self._run((tail, kind), range(start + 1, end))
            links = list(pairwise([tail, *lanes, head]))
        else:
            # A leg that goes back passes beside both its ends. A rank further out, it is tied to them.
            around = self._run(leg, range(end - 1, start + 2))
            links = [*pairwise(around), (around[0], head), (tail, around[-1])]
            lanes = around[-2:0:-1]
        self.ties |= dict.fromkeys(Leg(upper, lower, kind) for upper, lower in links)
        return lanes

    def _run(self, owner: Hashable, ranks: range) -> list[End]:
        for own in ranks:
            if (owner, own) not in self._numbers:
                self._numbers[owner, own] = len(self.ranks)
                self.ranks.append(own)
        return [End(self._numbers[owner, own]) for own in ranks]
