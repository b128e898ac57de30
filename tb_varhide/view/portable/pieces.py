"""Every box that can come into view, numbered, and the arrows between any two that can be seen together."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from tb_varhide.model.graph import Ints, members
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.arrows import arrows_between
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.edges import Edges
from tb_varhide.view.frame import Frame
from tb_varhide.view.groups import Entry, boxes_of
from tb_varhide.view.picture import NO_BOX
from tb_varhide.view.portable.model import Piece, PieceArrow


class TooManyArrows(Exception):
    pass


class Pieces:
    """A stand-in such as "11 more" is a piece for each page, since each holds something else."""

    def __init__(self, tree: DrawnTree, frame: Frame, openable: Collection[Entry]) -> None:
        self._tree, self._frame, self._openable = tree, frame, openable
        self.all: list[Piece] = []
        self.of_entry: dict[Entry, int] = {}
        self._stand_ins: dict[tuple[int, int, bool], int] = {}  # by outer piece, page, and "comes later"
        self._chains: dict[int, list[int]] = {}
        self._holders: dict[int, list[int]] = {}
        self.top = [self._add(entry, ROOT, None, 0, 1) for entry in tree.inside(ROOT)]

    def around(self, entry: Entry) -> int | None:
        """The piece of an entry, or of the layer that does not open on it."""
        if not self._tree.shows(entry):
            return None
        if entry in self.of_entry:
            return self.of_entry[entry]
        return next((self.of_entry[e] for e in self._tree.groups.outwards(entry) if e in self.of_entry), None)

    def holding_any(self, slots: Iterable[int]) -> set[int]:
        return {piece for leaf in self._leaves_of(slots) for piece in self._holders_of(leaf)}

    def holding_all(self, slots: Iterable[int]) -> set[int]:
        each = [set(self._holders_of(leaf)) for leaf in self._leaves_of(slots)]
        return set.intersection(*each) if each else set()

    def arrows(self, most: float) -> list[PieceArrow]:
        """Each edge is counted once for each pair of pieces that it can join, up to `most` in all."""
        edges, leaves = self._tree.remainder.edges, self._leaves
        tails, heads = leaves[edges.tails], leaves[edges.heads]
        crossing = np.flatnonzero((tails != heads) & (tails != NO_BOX) & (heads != NO_BOX))
        rows: list[tuple[int, int, int]] = []
        for edge in crossing.tolist():
            rows += ((edge, *pair) for pair in self._pairs(int(tails[edge]), int(heads[edge])))
            if len(rows) > most:
                raise TooManyArrows
        chosen, sources, targets = np.array(rows, np.intp).reshape(-1, 3).T
        numbered = [replace(piece.closed, key=str(number)) for number, piece in enumerate(self.all)]
        unlit = np.zeros(len(leaves), bool)
        joined = Edges._make(column[chosen] for column in edges)
        return [
            PieceArrow(int(arrow.source), int(arrow.target), replace(arrow, source="", target=""))
            for arrow in arrows_between(self._tree.picture, numbered, joined, sources, targets, unlit)
        ]

    def _add(self, entry: Entry, outer: Entry, parent: int | None, page: int, depth: int) -> int:
        """The limit on depth bounds the recursion."""
        tree, number = self._tree, len(self.all)
        piece = Piece(tree.closed(entry), parent, page)
        piece.closed.parent = None if parent is None else self.all[parent].closed.key
        self.all.append(piece)
        self.of_entry[entry] = number
        if piece.closed.open is None or entry not in self._openable:
            piece.closed.open = None
            return number
        piece.opened = tree.labels.opened(entry, replace(piece.closed, page=self._frame.page_of(entry)))
        piece.starts_open = self._frame.is_open(entry, outer, depth)
        for index in range(piece.opened.page.count if piece.opened.page else 1):
            shown = tree.page(entry, index)
            inner = [self._add(some, entry, number, index, depth + 1) for some in tree.inside(entry, shown)]
            for box, _ in tree.stand_ins(entry, shown) if shown else []:
                self._stand_ins[number, index, box.turns_to == index + 1] = len(self.all)
                inner.append(len(self.all))
                self.all.append(Piece(box, number, index))
            piece.pages.append(inner)
        return number

    @cached_property
    def _leaves(self) -> Ints:
        """By slot, the piece that holds it and does not open."""
        picture = self._tree.picture
        leaves = np.full(len(picture.nodes), NO_BOX, np.intp)
        for entry, number in self.of_entry.items():
            if self.all[number].opened is None:
                leaves[members(picture.slots_in(boxes_of(entry)))] = number
        return leaves

    def _leaves_of(self, slots: Iterable[int]) -> set[int]:
        return set(self._leaves[list(slots)].tolist()) - {NO_BOX}

    def _chain(self, piece: int) -> list[int]:
        """From the top level down to the piece."""
        if piece not in self._chains:
            outer = self.all[piece].outer
            self._chains[piece] = [*([] if outer is None else self._chain(outer)), piece]
        return self._chains[piece]

    def _holders_of(self, leaf: int) -> list[int]:
        if leaf not in self._holders:
            self._holders[leaf] = self._within(self._chain(leaf))
        return self._holders[leaf]

    def _within(self, chain: list[int]) -> list[int]:
        """The pieces that can stand for the end of a chain while its start is in view."""
        holders = list(chain)
        for outer, inner in pairwise(chain):
            own = self.all[inner].on_page
            others = (page for page in range(len(self.all[outer].pages)) if page != own)
            holders += (self._stand_ins[outer, page, own > page] for page in others)
        return holders

    def _pairs(self, tail: int, head: int) -> Iterator[tuple[int, int]]:
        """The ends part in the innermost piece that holds both. There, each page has pairs of its own."""
        chains = self._chain(tail), self._chain(head)
        common = next(depth for depth, (a, b) in enumerate(zip(*chains, strict=False)) if a != b)
        sides = [chain[common:] for chain in chains]
        outer, pages = self.all[sides[0][0]].outer, [self.all[side[0]].on_page for side in sides]
        # On any other page, one stand-in holds both.
        for page in range(min(pages), max(pages) + 1):
            sources, targets = (
                self._within(side)
                if outer is None or own == page
                else [self._stand_ins[outer, page, own > page]]
                for side, own in zip(sides, pages, strict=True)
            )
            yield from product(sources, targets)
