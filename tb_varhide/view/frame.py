"""The boxes that are visible for a state, and which of them each drawn node falls in."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tb_varhide.model.graph import Ints
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.labels import Labels
from tb_varhide.view.model import Box, Crumb, Page
from tb_varhide.view.picture import NO_BOX, Picture
from tb_varhide.view.stacks import PAGE_SIZE, Entry, Stack, Stacks, boxes_of
from tb_varhide.view.state import ViewState


class Frame:
    def __init__(
        self, picture: Picture, stacks: Stacks, labels: Labels, first_open: set[Entry], state: ViewState
    ) -> None:
        self._picture, self._stacks, self._labels = picture, stacks, labels
        self.boxes: list[Box] = []
        self._holder = np.full(picture.first_node_box + len(picture.nodes), NO_BOX, np.intp)

        self._open = first_open | self._located(state.opened)
        self._closed = self._located(state.closed)
        self._open -= self._closed
        self._pages = {stack: page for key, page in state.pages.items() if (stack := stacks.locate(key))}
        self.selected = stacks.locate(state.selected) if state.selected else None
        if self.selected is not None:
            self._reveal(self.selected)

        focus = stacks.locate(state.focus) if state.focus else None
        if isinstance(focus, int) and not picture.is_scope(focus):
            focus = None
        self.breadcrumbs: list[Crumb] = []
        if focus is None:
            self._add_inside(ROOT, None)
        else:
            self._add_focused(focus)
        self.holder_of_slot = self._holders()

    def _located(self, keys: tuple[str, ...]) -> set[Entry]:
        found = {key: self._stacks.locate(key) for key in keys}
        # An unfolded module is no box, and what was said of it does not go for its first call.
        return {
            entry
            for key, entry in found.items()
            if entry is not None
            and not (key[:2] == "m:" and isinstance(entry, int) and not self._picture.module(entry))
        }

    def _outwards(self, entry: Entry) -> list[Entry]:
        """The stacks and scopes around an entry, innermost first."""
        around: list[Entry] = []
        box = boxes_of(entry)[0]
        while box != ROOT:
            if (stack := self._stacks.around(box)) and stack is not entry:
                around.append(stack)
            box = self._picture.parent(box)
            around += [box] if box != ROOT else []
        return around

    def _reveal(self, entry: Entry) -> None:
        for outer in self._outwards(entry):
            self._open.add(outer)
            if isinstance(outer, Stack) and isinstance(entry, int):
                self._pages[outer] = outer.members.index(entry) // PAGE_SIZE
            entry = outer

    def _add(self, box: Box, holds: list[int]) -> None:
        self._holder[holds] = len(self.boxes)
        self.boxes.append(box)

    def _add_inside(self, outer: Entry, parent: Box | None) -> None:
        """Recursion here follows open scopes, whose depth is limited."""
        entries: list[Entry] = (
            list(self._page(outer, parent)) if isinstance(outer, Stack) else self._stacks.entries(outer)
        )
        if len(entries) == 1 and isinstance(entries[0], Stack) and entries[0] not in self._closed:
            self._open.add(entries[0])  # opening a box must show more than one closed box
        for entry in entries:
            box = self._labels.entry(entry)
            box.parent = parent.key if parent else None
            if box.open is not None and entry in self._open:
                box.open, box.chips = True, []
                self._add(box, [])
                self._add_inside(entry, box)
            else:
                self._add(box, boxes_of(entry))

    def _page(self, stack: Stack, box: Box | None) -> list[int]:
        index = min(max(self._pages.get(stack, 0), 0), stack.page_count - 1)
        start, end = index * PAGE_SIZE, (index + 1) * PAGE_SIZE
        if box:
            box.page = Page(index, stack.page_count)
        for word, rest, turn in (("earlier", stack.members[:start], -1), ("more", stack.members[end:], 1)):
            if rest:
                whole = self._labels.stack(replace(stack, members=rest))
                more = Box(f"{word}:{stack.key}", whole.name, f"{len(rest):,} {word}", whole.label, "more")
                self._add(replace(more, parent=box.key if box else None, turns_to=index + turn), rest)
        return stack.members[start:end]

    def _add_focused(self, focus: Entry) -> None:
        """The focus fills the picture. What lies outside it is drawn only where an arrow leads there."""
        outwards = [focus, *self._outwards(focus)]
        self.breadcrumbs = [Crumb(box.key, box.label) for box in map(self._labels.entry, reversed(outwards))]
        if isinstance(focus, Stack):  # paging needs its box
            box = replace(self._labels.entry(focus), open=True)
            self._add(box, [])
            self._add_inside(focus, box)
        else:
            self._add_inside(focus, None)
        picture = self._picture
        inside = picture.slots_in(boxes_of(focus))
        crossing = inside[picture.tails] != inside[picture.heads]
        touched = np.zeros(len(inside), bool)
        touched[picture.tails[crossing]] = touched[picture.heads[crossing]] = True
        touches = np.concatenate([picture.scopes.count(touched & ~inside) > 0, touched & ~inside])
        for outer in [*outwards[1:], ROOT]:
            for entry in outer.members if isinstance(outer, Stack) else self._stacks.entries(outer):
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

    @property
    def selected_key(self) -> str | None:
        if self.selected is None:
            return None
        key = self.selected.key if isinstance(self.selected, Stack) else self._picture.key(self.selected)
        return key if any(box.key == key for box in self.boxes) else None
