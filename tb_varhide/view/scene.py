"""The view, details and search for one set of switches."""

from __future__ import annotations

from functools import cached_property

from tb_varhide.analysis.structure import Structure
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.summary import caveats, hidden_training
from tb_varhide.view.arrows import mark_hubs, visible_arrows
from tb_varhide.view.details import Detailer
from tb_varhide.view.first_picture import first_open, open_to_depth
from tb_varhide.view.frame import Frame
from tb_varhide.view.labels import Labels
from tb_varhide.view.lights import highlight, light_boxes, traced_slots
from tb_varhide.view.model import Hidden, OpType, View
from tb_varhide.view.picture import Picture
from tb_varhide.view.search import Finder
from tb_varhide.view.stacks import Entry, Stacks
from tb_varhide.view.state import ViewState
from tb_varhide.wording import counted, listed

_MOST_OP_TYPES = 500


class Scene:
    def __init__(self, draft: Draft, structure: Structure) -> None:
        self._draft, self._structure = draft, structure
        self.picture = Picture(draft)
        self.stacks = Stacks(self.picture)
        self._labels = Labels(self.picture, structure)
        self.finder = Finder(self.picture)
        self.detailer = Detailer(self.picture, self._labels, structure)

    def view(self, state: ViewState) -> View:
        picture = self.picture
        opened = self._first_open if state.depth is None else open_to_depth(picture, state.depth)
        frame = Frame(picture, self.stacks, self._labels, opened, state)
        traced = traced_slots(picture, frame, state.trace)
        light_boxes(frame, frame.holder_of_slot[traced].tolist())
        arrows = visible_arrows(picture, frame, traced)
        if state.highlight:
            arrows += highlight(picture, frame, self._structure, state.highlight)
        mark_hubs(arrows)
        notes = [line[0].upper() + line[1:] for line in caveats(self._draft)]
        if not self._draft.graph.names:
            notes = ["The graph has no nodes"]
        return View(
            frame.boxes, arrows, frame.selected_key, frame.breadcrumbs, self._hidden, notes, self._op_types
        )

    @cached_property
    def _first_open(self) -> set[Entry]:
        return first_open(self.picture, self.stacks)

    @cached_property
    def _hidden(self) -> list[Hidden]:
        draft, options, graph = self._draft, self._draft.options, self._draft.graph
        present = ~draft.removed[graph.sources] & ~draft.removed[graph.targets]
        carried = self.picture.is_carrier[graph.sources] & graph.is_data & present
        control = int((graph.is_control & draft.hidden & present).sum())
        hidden = []
        if options.hide_variable_edges and carried.any():
            hidden.append(Hidden(counted(int(carried.sum()), "variable edge"), {"hideVariables": False}))
        if control:
            hidden.append(Hidden(counted(control, "control edge"), {"hideControl": "none"}))
        if training := hidden_training(draft):
            hidden.append(Hidden(training, {"hideTraining": False}))
        if options.hide_ops:
            count = len(graph.with_op(options.hide_ops))
            hidden.append(
                Hidden(f"{counted(count, 'op')} of type {listed(options.hide_ops)}", {"hiddenOps": []})
            )
        if options.hide_boxes:
            hidden.append(Hidden(listed(options.hide_boxes, 2), {"hiddenBoxes": []}))
        return hidden

    @cached_property
    def _op_types(self) -> list[OpType]:
        by_op = self._draft.graph.by_op
        commonest = sorted(by_op, key=lambda op: -len(by_op[op]))[:_MOST_OP_TYPES]
        return [OpType(op, len(by_op[op])) for op in commonest]
