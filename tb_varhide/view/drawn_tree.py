"""The boxes that can be drawn, each closed and open. What is open is no matter of theirs."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property

from tb_varhide.model.names import FreshNames, join
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.groups import Entry, Groups, boxes_of
from tb_varhide.view.labels import Labels
from tb_varhide.view.model import Box, Page
from tb_varhide.view.remainder import Remainder

_PAGE_SIZE = 20


class DrawnTree:
    def __init__(self, groups: Groups, labels: Labels, remainder: Remainder, *, by_levels: bool) -> None:
        """With `by_levels`, whole levels were asked for, and like blocks stand side by side."""
        self.picture, self.groups, self.labels, self.remainder = remainder.picture, groups, labels, remainder
        self._by_levels = by_levels

    def shows(self, entry: Entry) -> bool:
        return entry in self._junction_names or self.remainder.has_any(boxes_of(entry))

    def inside(self, outer: Entry, page: Page | None = None) -> list[Entry]:
        """Of an entry that is hidden, only its junctions are left."""
        entries, size = self.groups.entries(outer), self.page_size(outer)
        return self._left_of(entries[page.index * size : (page.index + 1) * size] if page else entries)

    def closed(self, entry: Entry) -> Box:
        if isinstance(entry, int) and entry in self._junction_names:
            return Box(self.picture.key(entry), self._junction_names[entry], "", "", "junction")
        box = self.labels.entry(entry)
        if isinstance(entry, int) and box.kind in ("op", "input", "output"):
            box.chips = self.labels.chips(self.remainder, self.picture.node_of(entry))
        if box.open is not None and (twin := self.twin(entry)) != entry:
            box.twin = self.groups.key(twin)
        return box

    def twin(self, entry: Entry) -> Entry:
        """The entry whose being open, and whose page, count for this one too."""
        return entry if self._by_levels else self.groups.twin(entry)

    def page_size(self, entry: Entry) -> int:
        """A row of like blocks shows one at a time. 0: no pages."""
        if self.groups.shows_one(entry) and not self._by_levels:
            return 1
        return 0 if isinstance(entry, int) or entry.kind not in ("series", "row") else _PAGE_SIZE

    def page(self, entry: Entry, index: int) -> Page | None:
        """The nearest that it has."""
        if not (size := self.page_size(entry)):
            return None
        count = math.ceil(len(self.groups.entries(entry)) / size)
        return Page(min(max(index, 0), count - 1), count)

    def stand_ins(self, outer: Entry, page: Page) -> list[tuple[Box, list[int]]]:
        """For the other pages, each with the boxes that it holds."""
        entries, size, key = self.groups.entries(outer), self.page_size(outer), self.groups.key(outer)
        before, after = entries[: page.index * size], entries[(page.index + 1) * size :]
        found = []
        for word, rest, step in (("earlier", before, -1), ("more", after, 1)):
            holds = [box for entry in rest for box in boxes_of(entry)]
            if self.remainder.has_any(holds) or self.remainder.junctions_in(holds):
                name, label = self.labels.span(rest)
                more = Box(f"{word}:{key}", name, f"{len(rest):,} {word}", label, "more", key)
                found.append((replace(more, turns_to=page.index + step), holds))
        return found

    def _left_of(self, entries: list[Entry]) -> list[Entry]:
        left: list[Entry] = []
        for entry in entries:
            boxes = boxes_of(entry)
            left += [entry] if self.remainder.has_any(boxes) else self.remainder.junctions_in(boxes)
        return left

    @cached_property
    def _junction_names(self) -> dict[int, str]:
        """By box. Each is named as if it lay in the innermost scope that is still drawn."""
        picture, scopes = self.picture, self.picture.draft.tree
        if not (boxes := [picture.first_node_box + slot for slot in self.remainder.junctions]):
            return {}
        drawn = (
            (s for s in scopes.chain(picture.parent(box)) if self.remainder.has_any([s])) for box in boxes
        )
        wanted = [join(scopes.paths[next(around, ROOT)], "junction") for around in drawn]
        return dict(
            zip(boxes, FreshNames([*picture.draft.names, *scopes.paths]).claim_all(wanted), strict=True)
        )
