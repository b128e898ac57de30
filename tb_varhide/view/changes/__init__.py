"""The picture of a difference: the new model, open where each line first shows and closed elsewhere."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.model.scopes import ROOT
from tb_varhide.report.diff import Differences, comparison_of, lines_in
from tb_varhide.report.diff.changes import Change
from tb_varhide.report.diff.lines import gap_lines
from tb_varhide.report.diff.sides import Unit
from tb_varhide.view.changes.remnants import Remnant, remnants_of
from tb_varhide.view.groups import Entry, Groups
from tb_varhide.view.model import Box, Changed, Changes, Link
from tb_varhide.view.picture import Picture

_MOST_BOXES = 70  # later lines open nothing once the picture has so many
_MOST_LINES = 200
_LONGEST_NOTE = 48

_Mark = tuple[Changed, str]


class ChangeMarks:
    def __init__(self, differences: Differences, picture: Picture, groups: Groups) -> None:
        self._picture, self._groups = picture, groups
        self.comparison, self._lines = comparison_of(differences), lines_in(differences)
        self._marks: dict[int, _Mark] = {}
        self._holding: set[int] = set()  # the boxes around those
        self.remnants: list[Remnant] = []
        # For each line, the box that must be in view and those that must be open.
        self._places: list[tuple[int | None, list[int]]] = []
        for line in self._lines:
            places = [place for change in line.changes if (place := self._note(change)) != (None, [])]
            self._places.append(places[0] if places else (None, []))

    def marked(self, box: Box, holds: list[int]) -> Box:
        """`holds` is the box itself, or the members of a group."""
        marks = [self._mark_of(member) for member in holds]
        if None not in marks and len(set(marks)) == 1 and marks[0]:
            return replace(box, change=marks[0][0], change_note=marks[0][1])
        if any(marks) or not self._holding.isdisjoint(holds):
            return replace(box, change="inside")
        return box

    def first_open(self, usual: set[Entry]) -> set[Entry]:
        """Of the usual first picture only the scopes stay open that wrap the whole model."""
        groups, opened = self._groups, set(self._ways)
        outer: Entry = ROOT
        while len(inner := [e for e in groups.entries(outer) if groups.part(e).has_weights]) == 1:
            if (outer := inner[0]) not in usual or isinstance(outer, Part):
                break
            opened.add(outer)
        return set(map(groups.twin, opened)) | opened

    def first_places(self) -> Iterator[tuple[Entry, int]]:
        """For each open box, which of its entries leads to a change, so that its page can be turned there."""
        for outer, inner in self._ways.items():
            if inner is not None:
                yield outer, self._groups.entries(outer).index(inner)

    @cached_property
    def listed(self) -> Changes:
        links = []
        for line, (shown, opened) in zip(self._lines[:_MOST_LINES], self._places, strict=False):
            box = shown or next(iter(opened), None)
            links.append(Link(self._picture.key(box) if box else None, str(line)))
        return Changes(links, len(self._lines) - len(links), gap_lines(self.comparison.gaps))

    @cached_property
    def _ways(self) -> dict[Entry, Entry | None]:
        """What starts open, each with the entry in it that leads to the first change."""
        groups, ways, boxes = self._groups, dict[Entry, Entry | None](), 0
        for shown, opened in self._places:
            steps: list[tuple[Entry, Entry | None]] = [(box, None) for box in opened if box != ROOT]
            for box in filter(None, [shown, *opened]):
                around = groups.outwards(box)
                steps += zip(around, [box, *around], strict=False)
            for outer, inner in steps:
                if isinstance(outer, Part) and outer.kind == "op group":
                    continue
                if outer not in ways:
                    boxes += 3 if groups.part(outer).shows_one_block else len(groups.entries(outer))
                ways[outer] = ways.get(outer) or inner
            if boxes > _MOST_BOXES:
                break
        return ways

    def _note(self, change: Change) -> tuple[int | None, list[int]]:
        picture = self._picture
        remnants = list(remnants_of(self.comparison, change))
        self.remnants += remnants
        homes = [ROOT if r.home == ROOT else picture.box_of_scope(r.home) for r in remnants]
        opened = [home for home in homes if home is not None and picture.is_scope(home)]
        for home in opened:
            self._hold(home)
        is_added = change.kind == "added" and change.old is None and change.aspect != "sharing"
        mark: _Mark = ("added", "") if is_added else ("changed", _note_of(change))
        boxes = self._boxes_of(change.new) if change.new else []
        for box in boxes:
            self._mark(box, mark)
        spots = []
        for spot in (spot for spot in change.spots if spot.kind != "removed"):
            found = picture.box_of_scope(spot.scope) if spot.scope else None
            if spot.node is not None and spot.node < len(picture.graph):
                found = picture.box_of_node(spot.node)
            if found is not None:
                spots.append(found)
                self._mark(found, ("added", "") if spot.kind == "added" else ("changed", _short(spot.note)))
        is_layer = change.new is not None and change.new.is_layer
        return next(iter(boxes if is_layer else spots or boxes), None), [] if is_layer else opened[:1]

    def _boxes_of(self, unit: Unit) -> list[int]:
        """A list of modules has no box, and a module that is never called has its variables'."""
        picture = self._picture
        if not unit.path:
            return []
        boxes = [picture.box_of_scope(scope) for scope in unit.scopes]
        if not unit.scopes:
            nodes = (variable.nodes[0] for variable in unit.own if variable.nodes[0] < len(picture.graph))
            boxes = [picture.box_of_node(node) for node in nodes if picture.slot_of_node[node] >= 0]
            boxes += [box for child in unit.children for box in self._boxes_of(child)]
        return [box for box in boxes if box]

    def _mark(self, box: int, mark: _Mark) -> None:
        self._marks.setdefault(box, mark)
        self._hold(self._picture.parent(box))

    def _hold(self, box: int) -> None:
        while box != ROOT and box not in self._holding:
            self._holding.add(box)
            box = self._picture.parent(box)

    def _mark_of(self, box: int) -> _Mark | None:
        """All that lies in an added box is added."""
        if box in self._marks:
            return self._marks[box]
        around = self._picture.scopes.chain(self._picture.parent(box))
        return next((self._marks[s] for s in around if self._marks.get(s, ("",))[0] == "added"), None)


def _note_of(change: Change) -> str:
    text = change.text.partition("; ")[0]
    return _short(f"no longer {text}" if change.kind == "removed" else text)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_NOTE else text[: _LONGEST_NOTE - 1] + "…"
