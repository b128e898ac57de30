"""The boxes that are visible for a state, and which of them each drawn node falls in."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.model.graph import Ints
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.changes.marked_tree import MarkedTree
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.groups import Entry, boxes_of
from tb_varhide.view.keys import Of, parse_key
from tb_varhide.view.model import Box, Crumb, Page
from tb_varhide.view.picture import NO_BOX
from tb_varhide.view.state import ViewState


class Frame:
    """What is open, and on which page, is kept by twin: it holds for each block of a row."""

    def __init__(self, tree: DrawnTree, first_open: set[Entry], state: ViewState) -> None:
        self._tree, self._picture, self._groups, self._depth = tree, tree.picture, tree.groups, state.depth
        state = tree.turned_to_changes(state) if isinstance(tree, MarkedTree) else state
        self.boxes: list[Box] = []
        self._holder = np.full(self._picture.first_node_box + len(self._picture.nodes), NO_BOX, np.intp)

        opened, closed = self.located(state.opened), self.located(state.closed)
        self._open = first_open | set(map(tree.twin, opened))
        # An old link may name a box of a later block. What is said of the twin itself is newer.
        self._closed = closed | (set(map(tree.twin, closed)) - opened)
        pages = ((self._groups.locate(key), page) for key, page in state.pages.items())
        self._pages = {tree.twin(entry): page for entry, page in pages if entry}
        self.selected = self._drawn(state.selected)
        if self.selected is not None:
            self._reveal(self.selected)

        focus = self._drawn(state.focus)
        self.breadcrumbs: list[Crumb] = []
        if focus is None or (isinstance(focus, int) and not self._picture.is_scope(focus)):
            self._add_inside(ROOT, None, 1)
        else:
            self._add_focused(focus)
        self.holder_of_slot = self._holders()

    @property
    def selected_key(self) -> str | None:
        key = None if self.selected is None else self._groups.key(self.selected)
        return key if any(box.key == key for box in self.boxes) else None

    def holders_of(self, slots: list[int]) -> list[int]:
        """The places in `boxes` of those that hold these slots."""
        return sorted(set(self.holder_of_slot[slots].tolist()) - {NO_BOX})

    def is_open(self, entry: Entry, outer: Entry, depth: int) -> bool:
        """Whether it is open once it comes into view."""
        # Opening a box must show more than one closed group.
        is_alone = isinstance(entry, Part) and len(self._groups.entries(outer)) == 1
        is_series, twin = isinstance(entry, Part) and entry.kind == "series", self._tree.twin(entry)
        is_within_depth = self._depth is not None and depth <= self._depth and not is_series
        return (twin in self._open or is_alone or is_within_depth) and twin not in self._closed

    def page_of(self, entry: Entry) -> Page | None:
        return self._tree.page(entry, self._pages.get(self._tree.twin(entry), 0))

    def _drawn(self, key: str | None) -> Entry | None:
        entry = self._groups.locate(key) if key else None
        return entry if entry is not None and self._tree.shows(entry) else None

    def located(self, keys: tuple[str, ...]) -> set[Entry]:
        def fits(key: str, entry: Entry) -> bool:
            """An unfolded module is no box, and what was said of it does not go for its first call."""
            address = parse_key(key)
            is_module = isinstance(entry, int) and self._picture.module(entry) is not None
            return is_module or address is None or address.of != Of.MODULE

        found = {key: self._groups.locate(key) for key in keys}
        return {entry for key, entry in found.items() if entry is not None and fits(key, entry)}

    def _reveal(self, entry: Entry) -> None:
        for outer in self._groups.outwards(entry):
            twin = self._tree.twin(outer)
            self._open.add(twin)
            self._closed.discard(twin)
            if size := self._tree.page_size(outer):
                self._pages[twin] = self._groups.entries(outer).index(entry) // size
            entry = outer

    def _add(self, box: Box, holds: list[int]) -> None:
        self._holder[holds] = len(self.boxes)
        self.boxes.append(box)

    def _add_open(self, entry: Entry, box: Box, depth: int) -> None:
        box.page = self.page_of(entry)
        self._add(self._tree.labels.opened(entry, box), [])
        self._add_inside(entry, box, depth + 1)
        if box.page:
            for stand_in, holds in self._tree.stand_ins(entry, box.page):
                self._add(stand_in, holds)

    def _add_inside(self, outer: Entry, parent: Box | None, depth: int) -> None:
        """Recursion here follows open boxes, whose depth is limited."""
        for entry in self._tree.inside(outer, parent.page if parent else None):
            box = self._tree.closed(entry)
            box.parent = parent.key if parent else None
            if box.open is not None and self.is_open(entry, outer, depth):
                self._add_open(entry, box, depth)
            else:
                self._add(box, boxes_of(entry))

    def _add_focused(self, focus: Entry) -> None:
        """The focus fills the picture. What lies outside it is drawn only where an arrow leads there."""
        tree, picture, edges = self._tree, self._picture, self._tree.remainder.edges
        outwards = [focus, *self._groups.outwards(focus)]
        around = map(tree.closed, reversed(outwards))
        self.breadcrumbs = [Crumb(box.key, tree.labels.title(box), box.module) for box in around]
        if tree.page_size(focus):  # paging needs its box
            self._add_open(focus, tree.closed(focus), len(outwards))
        else:
            self._add_inside(focus, None, len(outwards) + 1)
        inside = picture.slots_in(boxes_of(focus))
        crossing = inside[edges.tails] != inside[edges.heads]
        touched = np.zeros(len(inside), bool)
        touched[edges.tails[crossing]] = touched[edges.heads[crossing]] = True
        touches = np.concatenate([picture.scopes.count(touched & ~inside) > 0, touched & ~inside])
        for outer in [*outwards[1:], ROOT]:
            for entry in tree.inside(outer):
                if entry not in outwards and touches[boxes_of(entry)].any():
                    box = tree.closed(entry)
                    outside = replace(box, kind="outside", label=box.name, open=None, chips=[], twin=None)
                    self._add(outside, boxes_of(entry))

    def _holders(self) -> Ints:
        scopes, first = self._picture.scopes, self._picture.first_node_box
        of_scope, own = self._holder[:first], self._holder[first:]
        for level, parents in scopes.levels:
            of_scope[level] = np.where(of_scope[level] == NO_BOX, of_scope[parents], of_scope[level])
        return np.where(own == NO_BOX, of_scope[scopes.node_scopes], own)
