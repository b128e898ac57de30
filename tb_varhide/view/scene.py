"""The view, details and search for one set of switches."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

from cachetools import LRUCache

from tb_varhide.analysis.structure import Structure
from tb_varhide.passes import hidden_afterwards
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.op_types import calls_by_class
from tb_varhide.passes.options import Options
from tb_varhide.report.diff import Differences
from tb_varhide.view.alerts import Alerts
from tb_varhide.view.arrows import mark_hubs, visible_arrows
from tb_varhide.view.changes import ChangeMarks
from tb_varhide.view.changes.marked_tree import MarkedTree
from tb_varhide.view.changes.removed import add_removed
from tb_varhide.view.choices import Choices
from tb_varhide.view.copies import copy_arrows
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.first_picture import first_open
from tb_varhide.view.frame import Frame
from tb_varhide.view.groups import Entry, Groups, boxes_of
from tb_varhide.view.hidden import HiddenBox, drawn_box, hidden_by_focus, hidden_by_switches
from tb_varhide.view.labels import Labels
from tb_varhide.view.lights import highlight, light_boxes, traced_slots
from tb_varhide.view.model import Hidden, OpType, View
from tb_varhide.view.notes import notes_on
from tb_varhide.view.picture import Picture
from tb_varhide.view.remainder import Remainder
from tb_varhide.view.search_index import SearchIndex
from tb_varhide.view.sizes import Sizes
from tb_varhide.view.state import ViewState

_MOST_OP_TYPES = 500
_KEPT_REMAINDERS = 2  # enough to show again at once what was just hidden


class Scene:
    """`draft` hides no type and no box: the user's choices are taken out of its picture afterwards."""

    def __init__(
        self,
        draft: Draft,
        structure: Structure,
        sizes: Sizes,
        alerts: Alerts,
        differences: Differences | None,
    ) -> None:
        self._draft, self._structure = draft, structure
        self.picture = Picture(draft, alerts.unused)
        self.groups = Groups(self.picture)
        self.index = SearchIndex(self.picture)
        self._labels = Labels(self.picture, self.groups, structure, sizes, alerts)
        self._marks = None if differences is None else ChangeMarks(differences, self.picture, self.groups)
        self._remainders: LRUCache[Options, Remainder] = LRUCache(_KEPT_REMAINDERS)

    def tree(self, choices: Choices, *, by_levels: bool = False) -> DrawnTree:
        options = choices.added_to(self._draft.options)
        if options not in self._remainders:
            self._remainders[options] = Remainder(self.picture, hidden_afterwards(self._draft, options))
        tree = DrawnTree(self.groups, self._labels, self._remainders[options], by_levels=by_levels)
        return MarkedTree(tree, self._marks, by_levels=by_levels) if self._marks else tree

    def view(self, state: ViewState, choices: Choices) -> View:
        tree = self.tree(choices, by_levels=state.depth is not None)
        remainder = tree.remainder
        frame = Frame(tree, self.first_open if state.depth is None else set(), state)
        if state.measure:
            for box in frame.boxes:
                if box.kind != "junction" and (entry := self.groups.locate(box.key)) is not None:
                    box.amount = self._labels.figures(entry).amount(state.measure)
        traced = traced_slots(remainder, frame, state.trace)
        light_boxes(frame, frame.holder_of_slot[traced].tolist())
        arrows = visible_arrows(remainder, frame, traced)
        if state.highlight:
            arrows += highlight(remainder, frame, self._structure, state.highlight)
        mark_hubs(arrows)
        arrows += copy_arrows(remainder, frame, self._structure)
        arrows += (
            add_removed(frame, self.picture, self._marks.comparison, self._marks.remnants)
            if self._marks
            else []
        )
        hidden = self._hidden + choices.listed() + hidden_by_focus(frame.breadcrumbs)
        notes = notes_on(self._draft, self._structure, choices.unknown)
        if self._labels.alerts.is_too_large:
            notes.append("Findings are not drawn on a graph this large; the report has them")
        types = self._op_types(choices)
        view = View(frame.boxes, arrows, frame.selected_key, frame.breadcrumbs, hidden, notes, types)
        return replace(view, changes=self._marks.listed) if self._marks else view

    def hidden_box(self, key: str) -> HiddenBox | None:
        if (entry := self.groups.locate(key)) is None:
            return None
        return drawn_box(self.picture, self._labels.entry(entry).name, boxes_of(entry))

    @cached_property
    def first_open(self) -> set[Entry]:
        usual = first_open(self.picture, self.groups)
        return self._marks.first_open(usual) if self._marks else usual

    @cached_property
    def _hidden(self) -> list[Hidden]:
        return hidden_by_switches(self.picture)

    def _op_types(self, choices: Choices) -> list[OpType]:
        hidden = {name: len(some.ops) + len(some.layers) for name, some in choices.types.items()}
        return [OpType(name, count) for name, count in (self._commonest_types | hidden).items()]

    @cached_property
    def _commonest_types(self) -> dict[str, int]:
        """The classes of layers, and then the op types."""
        counts: dict[str, int] = {}
        for parts in (calls_by_class(self._draft.analysis), self._draft.graph.by_op):
            for name, some in sorted(parts.items(), key=lambda item: -len(item[1]))[:_MOST_OP_TYPES]:
                counts.setdefault(name, len(some))
        return counts
