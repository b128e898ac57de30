"""The boxes that can be drawn, each with what changed of it."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.view.changes import ChangeMarks
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.groups import Entry, boxes_of
from tb_varhide.view.model import Box, Page
from tb_varhide.view.state import ViewState


class MarkedTree(DrawnTree):
    def __init__(self, plain: DrawnTree, marks: ChangeMarks, *, by_levels: bool) -> None:
        super().__init__(plain.groups, plain.labels, plain.remainder, by_levels=by_levels)
        self._marks = marks

    def closed(self, entry: Entry) -> Box:
        return self._marks.marked(super().closed(entry), boxes_of(entry))

    def stand_ins(self, outer: Entry, page: Page) -> list[tuple[Box, list[int]]]:
        return [(self._marks.marked(box, holds), holds) for box, holds in super().stand_ins(outer, page)]

    def turned_to_changes(self, state: ViewState) -> ViewState:
        """A row starts on the first block that changed. What the user turned to stands."""
        pages: dict[str, int] = {}
        for outer, place in self._marks.first_places():
            if size := self.page_size(outer):
                pages.setdefault(self.groups.key(self.twin(outer)), place // size)
        return replace(state, pages=pages | dict(state.pages))
