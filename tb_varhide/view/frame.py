"""The boxes that are visible for a state, and which of them each drawn node falls in."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.model.graph import Ints
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.groups import Entry, Groups, boxes_of
from tb_varhide.view.keys import Of, parse_key
from tb_varhide.view.labels import Labels
from tb_varhide.view.model import Box, Crumb, Page
from tb_varhide.view.picture import NO_BOX, Picture
from tb_varhide.view.state import ViewState

_PAGE_SIZE = 20


class Frame:
    def __init__(
        self, picture: Picture, groups: Groups, labels: Labels, first_open: set[Entry], state: ViewState
    ) -> None:
        self._picture, self._groups, self._labels, self._depth = picture, groups, labels, state.depth
        self.boxes: list[Box] = []
        self._holder = np.full(picture.first_node_box + len(picture.nodes), NO_BOX, np.intp)

        self._open = first_open | self._located(state.opened)
        self._closed = self._located(state.closed)
        self._pages = {entry: page for key, page in state.pages.items() if (entry := groups.locate(key))}
        self.selected = groups.locate(state.selected) if state.selected else None
        if self.selected is not None:
            self._reveal(self.selected)

        focus = groups.locate(state.focus) if state.focus else None
        if isinstance(focus, int) and not picture.is_scope(focus):
            focus = None
        self.breadcrumbs: list[Crumb] = []
        if focus is None:
            self._add_inside(ROOT, None, 1)
        else:
            self._add_focused(focus)
        self.holder_of_slot = self._holders()

    @property
    def selected_key(self) -> str | None:
        key = None if self.selected is None else self._groups.key(self.selected)
        return key if any(box.key == key for box in self.boxes) else None

    def _located(self, keys: tuple[str, ...]) -> set[Entry]:
        def fits(key: str, entry: Entry) -> bool:
            """An unfolded module is no box, and what was said of it does not go for its first call."""
            address = parse_key(key)
            is_module = isinstance(entry, int) and self._picture.module(entry) is not None
            return is_module or address is None or address.of != Of.MODULE

        found = {key: self._groups.locate(key) for key in keys}
        return {entry for key, entry in found.items() if entry is not None and fits(key, entry)}

    def _reveal(self, entry: Entry) -> None:
        for outer in self._groups.outwards(entry):
            self._open.add(outer)
            self._closed.discard(outer)
            if size := self._page_size(outer):
                self._pages[outer] = self._groups.entries(outer).index(entry) // size
            entry = outer

    def _page_size(self, entry: Entry) -> int:
        """A row of like blocks shows one at a time, unless whole levels were asked for. 0: no pages."""
        if isinstance(entry, int) or entry.kind not in ("series", "row"):
            return 0
        return 1 if entry.shows_one_block and self._depth is None else _PAGE_SIZE

    def _add(self, box: Box, holds: list[int]) -> None:
        self._holder[holds] = len(self.boxes)
        self.boxes.append(box)

    def _add_inside(self, outer: Entry, parent: Box | None, depth: int) -> None:
        """Recursion here follows open boxes, whose depth is limited."""
        entries = self._groups.entries(outer)
        shown = self._page(outer, parent)
        # Opening a box must show more than one closed group.
        is_alone = len(entries) == 1 and isinstance(entries[0], Part)
        for entry in entries[shown]:
            box = self._labels.entry(entry)
            box.parent = parent.key if parent else None
            is_series = isinstance(entry, Part) and entry.kind == "series"
            is_within_depth = self._depth is not None and depth <= self._depth and not is_series
            is_open = (entry in self._open or is_alone or is_within_depth) and entry not in self._closed
            if box.open is not None and is_open:
                self._add(self._labels.opened(box), [])
                self._add_inside(entry, box, depth + 1)
            else:
                self._add(box, boxes_of(entry))
        if parent and parent.page:
            self._add_rest(parent, "earlier", entries[: shown.start], parent.page.index - 1)
            self._add_rest(parent, "more", entries[shown.stop :], parent.page.index + 1)

    def _page(self, outer: Entry, box: Box | None) -> slice:
        size = self._page_size(outer)
        if not (size and box):
            return slice(None)
        count = math.ceil(len(self._groups.entries(outer)) / size)
        index = min(max(self._pages.get(outer, 0), 0), count - 1)
        box.page = Page(index, count)
        return slice(index * size, (index + 1) * size)

    def _add_rest(self, parent: Box, word: str, rest: list[Entry], page: int) -> None:
        if rest:
            name, label = self._labels.span(rest)
            more = Box(f"{word}:{parent.key}", name, f"{len(rest):,} {word}", label, "more", parent.key)
            self._add(replace(more, turns_to=page), [box for entry in rest for box in boxes_of(entry)])

    def _add_focused(self, focus: Entry) -> None:
        """The focus fills the picture. What lies outside it is drawn only where an arrow leads there."""
        outwards = [focus, *self._groups.outwards(focus)]
        around = map(self._labels.entry, reversed(outwards))
        self.breadcrumbs = [Crumb(box.key, self._labels.title(box), box.module) for box in around]
        box = self._labels.opened(self._labels.entry(focus)) if self._page_size(focus) else None
        if box:  # paging needs its box
            self._add(box, [])
        self._add_inside(focus, box, len(outwards) + 1)
        picture = self._picture
        inside = picture.slots_in(boxes_of(focus))
        crossing = inside[picture.tails] != inside[picture.heads]
        touched = np.zeros(len(inside), bool)
        touched[picture.tails[crossing]] = touched[picture.heads[crossing]] = True
        touches = np.concatenate([picture.scopes.count(touched & ~inside) > 0, touched & ~inside])
        for outer in [*outwards[1:], ROOT]:
            for entry in self._groups.entries(outer):
                if entry not in outwards and touches[boxes_of(entry)].any():
                    box = self._labels.entry(entry)
                    self._add(
                        replace(box, kind="outside", label=box.name, open=None, chips=[]), boxes_of(entry)
                    )

    def _holders(self) -> Ints:
        scopes, first = self._picture.scopes, self._picture.first_node_box
        of_scope, own = self._holder[:first], self._holder[first:]
        for level, parents in scopes.levels:
            of_scope[level] = np.where(of_scope[level] == NO_BOX, of_scope[parents], of_scope[level])
        return np.where(own == NO_BOX, of_scope[scopes.node_scopes], own)
