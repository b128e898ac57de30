"""All that the tab can show of a graph under its two main switches, as parts for a page with no server.

The page picks the parts that are in view. It groups, names and counts nothing.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, get_args

from tb_varhide.collector import paused_collector
from tb_varhide.interruption import checkpoint
from tb_varhide.model.kinds import Kind
from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.copies import copy_choices
from tb_varhide.view.details import Detailer
from tb_varhide.view.frame import Frame
from tb_varhide.view.groups import Entry
from tb_varhide.view.keys import Address, Of
from tb_varhide.view.lights import lights_of, lit_arrow
from tb_varhide.view.model import Link, Measure
from tb_varhide.view.portable.model import (
    Alias,
    Copying,
    Findable,
    Lighting,
    PieceArrow,
    SceneParts,
    Selectable,
)
from tb_varhide.view.portable.pieces import Pieces, TooManyArrows
from tb_varhide.view.portable.reach import reaches
from tb_varhide.view.portable.withheld import Withheld
from tb_varhide.view.search import other_names

_MOST_JOINS = 1_000_000  # of an edge with a pair of boxes


class Switched(NamedTuple):
    hide_variables: bool
    fold: bool

    @classmethod
    def of(cls, state: ViewState) -> Switched:
        return cls(state.hide_variables, state.fold not in (False, "never"))


def parts_of(viewer: Viewer, state: ViewState, report_keys: list[str]) -> dict[Switched, SceneParts]:
    """Boxes start open as in `state`. `report_keys` are those of the lines of the Sharing panel."""
    state = replace(
        state, focus=None, selected=state.focus or state.selected, trace=None, highlight=None, measure=None
    )
    on, off = (state.fold, False) if Switched.of(state).fold else (True, state.fold)
    withheld, makers = Withheld(viewer.analysis), {}
    with paused_collector():
        for hide in (True, False):
            folded, apart = (replace(state, hide_variables=hide, fold=fold) for fold in (on, off))
            maker = makers[Switched(hide, True)] = _Maker(viewer, folded, report_keys, withheld)
            if _folds_anything(viewer, folded, apart):
                maker = _Maker(viewer, apart, report_keys, withheld)
            makers[Switched(hide, False)] = maker
        keys = sorted({key for maker in makers.values() for key in _keys_in(maker.parts)})
        for maker in set(makers.values()):
            maker.add_aliases(keys)
    return {switched: maker.parts for switched, maker in makers.items()}


def _folds_anything(viewer: Viewer, folded: ViewState, apart: ViewState) -> bool:
    """Most models reuse no scope, and one set of parts then serves both sides of the switch."""
    ours, other = (viewer.scene(state)[0].picture.draft for state in (folded, apart))
    if ours.folded or ours.split or ours.names != other.names:
        return True
    return viewer.view(folded) != viewer.view(apart)


class _Maker:
    """Of the parts for one setting of the switches."""

    def __init__(self, viewer: Viewer, state: ViewState, report_keys: list[str], withheld: Withheld) -> None:
        self._structure, self._withheld = viewer.structure, withheld
        scene, choices = viewer.scene(state)
        self._tree = scene.tree(choices, by_levels=state.depth is not None)
        self._frame = Frame(self._tree, scene.first_open if state.depth is None else set(), state)
        self._detailer = Detailer(self._tree, self._structure)
        self._pieces, arrows, note = self._widest_pieces()
        self._describe_pieces()
        view = scene.view(state, choices)
        notes = [note, *view.notes] if note else view.notes
        variable_keys = map(self._structure.key_of, viewer.analysis.usage)
        keys = list(dict.fromkeys([*report_keys, *variable_keys]))
        self.parts = SceneParts(
            replace(view, selected=None, variable=None, boxes=[], arrows=[], notes=notes, op_types=[]),
            self._pieces.all,
            self._pieces.top,
            arrows,
            self._copies(),
            list(map(self._lighting, keys)),
            list(self._variables(keys)),
            list(self._findables()),
        )

    def add_aliases(self, keys: list[str]) -> None:
        """For the keys of links, and of the boxes that other switches draw."""
        own = {piece.closed.key for piece in self._pieces.all}
        for key in keys:
            entry = None if key in own else self._tree.groups.locate(key)
            if entry is not None and (piece := self._pieces.around(entry)) is not None:
                opens = entry in self._pieces.of_entry and bool(self._frame.located((key,)))
                self.parts.aliases.append(Alias(key, piece, opens))

    def _widest_pieces(self) -> tuple[Pieces, list[PieceArrow], str | None]:
        """What is open at the start opens in any case."""
        located = (self._tree.groups.locate(box.key) for box in self._frame.boxes if box.open)
        at_start = {entry for entry in located if entry is not None}
        for openable, note in reaches(self._tree):
            pieces = Pieces(self._tree, self._frame, openable | at_start)
            with suppress(TooManyArrows):
                return pieces, pieces.arrows(_MOST_JOINS), note
        return pieces, pieces.arrows(math.inf), note

    def _describe_pieces(self) -> None:
        for entry, number in self._pieces.of_entry.items():
            checkpoint()
            piece, details = self._pieces.all[number], self._detailer.details(entry)
            # A log may spell a constant's values out in any attr.
            piece.details = self._withheld.from_details(
                replace(details, attrs=[]) if self._is_constant(entry) else details
            )
            self._withheld.from_box(piece.closed)
            if piece.closed.kind != "junction":
                figures = self._tree.labels.figures(entry)
                piece.amounts = {name: some for name in get_args(Measure) if (some := figures.amount(name))}

    def _is_constant(self, entry: Entry) -> bool:
        picture = self._tree.picture
        if not isinstance(entry, int) or picture.is_scope(entry):
            return False
        return picture.analysis.kinds.has(picture.node_of(entry), Kind.CONSTANT)

    def _copies(self) -> list[list[Copying]]:
        def holding(slots: list[int]) -> list[int]:
            return sorted(self._pieces.holding_all(slots))

        return [
            [Copying(holding(c.sources), holding(c.targets), c.label, c.copies) for c in choices]
            for choices in copy_choices(self._tree.remainder, self._structure)
        ]

    def _lighting(self, key: str) -> Lighting:
        checkpoint()
        uses, others, source = lights_of(self._tree.remainder, self._structure, key)
        taken = Counter(piece for slots in uses for piece in self._pieces.holding_any(slots))
        arrows = [(piece, lit_arrow(key, "", count)) for piece, count in sorted(taken.items())]
        lit = sorted({*taken, *self._pieces.holding_any(others)})
        return Lighting(key, lit, source, arrows if source else [])

    def _variables(self, keys: list[str]) -> Iterator[Selectable]:
        """A variable is selected on the first op that takes it."""
        for key in keys:
            if variables := self._structure.variables_for(key):
                node = self._structure.analysis.graph.names[variables[0].nodes[0]]
                entry = self._tree.groups.locate(Address(Of.NODE, node).key)
                details = self._withheld.from_details(self._detailer.of_variables(key))
                yield Selectable(key, None if entry is None else self._pieces.around(entry), details)

    def _findables(self) -> Iterator[Findable]:
        structure, picture = self._structure, self._tree.picture
        boxes = [
            (e, self._pieces.all[n].closed) for e, n in self._pieces.of_entry.items() if isinstance(e, int)
        ]
        for entry, box in sorted(boxes, key=lambda found: found[1].name.count("/")):
            texts = dict.fromkeys(filter(None, [box.name, picture.address(entry).name, box.op]))
            yield Findable(list(texts), Link(box.key, box.name, box.op or "scope"))
        for variable in structure.analysis.usage:
            yield Findable([variable.name], Link(structure.key_of(variable), variable.name, "variable"))
        for variable, name in other_names(structure):
            yield Findable([name], Link(structure.key_of(variable), name, f"another name of {variable.name}"))


def _keys_in(parts: SceneParts) -> Iterator[str]:
    yield from (piece.closed.key for piece in parts.pieces)
    for details in [*(piece.details for piece in parts.pieces), *(some.details for some in parts.variables)]:
        if details:
            yield from (link.key for some in details.lists for link in some.links if link.key)
