"""The view, details and search for one set of switches."""

from __future__ import annotations

from functools import cached_property

from tb_varhide.analysis.structure import Structure
from tb_varhide.passes.draft import Draft
from tb_varhide.view.arrows import mark_hubs, visible_arrows
from tb_varhide.view.copies import copy_arrows
from tb_varhide.view.details import Detailer
from tb_varhide.view.first_picture import first_open
from tb_varhide.view.frame import Frame
from tb_varhide.view.groups import Entry, Groups, boxes_of
from tb_varhide.view.hidden import HiddenBox, drawn_box, hidden_by_switches
from tb_varhide.view.labels import Labels
from tb_varhide.view.lights import highlight, light_boxes, traced_slots
from tb_varhide.view.model import Hidden, OpType, View
from tb_varhide.view.notes import notes_on
from tb_varhide.view.picture import Picture
from tb_varhide.view.search import Finder
from tb_varhide.view.state import ViewState

_MOST_OP_TYPES = 500


class Scene:
    def __init__(self, draft: Draft, structure: Structure) -> None:
        self._draft, self._structure = draft, structure
        self.picture = Picture(draft)
        self.groups = Groups(self.picture)
        self._labels = Labels(self.picture, self.groups, structure)
        self.finder = Finder(self.picture, structure)
        self.detailer = Detailer(self.picture, self._labels, structure)

    def view(self, state: ViewState) -> View:
        picture = self.picture
        opened = self._first_open if state.depth is None else set()
        frame = Frame(picture, self.groups, self._labels, opened, state)
        traced = traced_slots(picture, frame, state.trace)
        light_boxes(frame, frame.holder_of_slot[traced].tolist())
        arrows = visible_arrows(picture, frame, traced)
        if state.highlight:
            arrows += highlight(picture, frame, self._structure, state.highlight)
        mark_hubs(arrows)
        arrows += copy_arrows(picture, frame, self._structure)
        notes = notes_on(self._draft, self._structure)
        return View(
            frame.boxes, arrows, frame.selected_key, frame.breadcrumbs, self._hidden, notes, self._op_types
        )

    def hidden_box(self, key: str) -> HiddenBox | None:
        entry = self.groups.locate(key)
        return (
            None
            if entry is None
            else drawn_box(self.picture, self._labels.entry(entry).name, boxes_of(entry))
        )

    @cached_property
    def _first_open(self) -> set[Entry]:
        return first_open(self.picture, self.groups)

    @cached_property
    def _hidden(self) -> list[Hidden]:
        return hidden_by_switches(self.picture)

    @cached_property
    def _op_types(self) -> list[OpType]:
        by_op = self._draft.graph.by_op
        commonest = sorted(by_op, key=lambda op: -len(by_op[op]))[:_MOST_OP_TYPES]
        hidden = (op for op in self._draft.options.hide_ops if op in by_op)
        return [OpType(op, len(by_op[op])) for op in dict.fromkeys([*commonest, *hidden])]
