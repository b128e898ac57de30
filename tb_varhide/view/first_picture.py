"""Which boxes start open. docs/first-picture.md tells the same with pictures in mind.

1. Open what is in the way: the only box, the only box with weights, or the largest while there is no arrow.
2. Open the boxes that hold several layers or calls, outermost first, while the picture stays within its
   budget. Like boxes open together or not at all. A layer and a group of ops never open by themselves.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from tb_varhide.analysis.blocks.parts import FEW_CALLS, Part
from tb_varhide.analysis.blocks.repeats import family_of
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.groups import Entry, Groups
from tb_varhide.view.picture import Picture

_BUDGET = 30  # boxes, open ones included
_WIDE_BUDGET = 56  # for the calls of a module, a loop, and a scope that wraps most of the model
_MOST_OF_MODEL = 0.6


def first_open(picture: Picture, groups: Groups) -> set[Entry]:
    opening = _Opening(picture, groups)
    while (entry := opening.in_the_way()) is not None:
        opening.open([entry])
    while any(opening.try_to_open(kin) for kin in opening.candidates()):
        pass
    return opening.opened


class _Opening:
    def __init__(self, picture: Picture, groups: Groups) -> None:
        self._picture, self._groups = picture, groups
        self.opened: set[Entry] = set()
        self._closed: dict[Entry, int] = dict.fromkeys(groups.entries(ROOT), 0)  # with their depths
        self._count = len(self._closed)
        self._layers = sum(groups.part(entry).products for entry in self._closed)

    def in_the_way(self) -> Entry | None:
        picture, parts = self._picture, {entry: self._groups.part(entry) for entry in self._closed}
        boxes = [entry for entry in parts if isinstance(entry, int) and picture.is_scope(entry)]
        weighted = [entry for entry, part in parts.items() if part.has_weights]
        if len(weighted) == 1 and weighted[0] in boxes and not self._has_many_calls(weighted[0]):
            is_outermost = not self._closed[weighted[0]] and not parts[weighted[0]].is_leaf
            if is_outermost or self._is_worth_opening(weighted[0]):
                return weighted[0]
        is_mute = len(picture.tails) and not any(part.gives for part in parts.values())
        if boxes and (len(parts) == 1 or is_mute) and self._count < _WIDE_BUDGET:
            return max(boxes, key=picture.size)
        return None

    def candidates(self) -> Iterator[list[Entry]]:
        """Sets of like boxes: modules that hold calls, and then from the outside in, the largest first."""
        kin: dict[Hashable, list[Entry]] = defaultdict(list)
        names: dict[int, Hashable] = {}
        for entry in filter(self._is_worth_opening, self._closed):
            part = self._groups.part(entry)
            name = None if part.members else family_of(part.name)
            kin[self._holds_calls(entry), self._closed[entry], names.setdefault(part.likeness, name)].append(
                entry
            )

        def priority(some: list[Entry]) -> tuple[bool, int, int]:
            layers = sum(self._groups.part(entry).products for entry in some)
            return not self._holds_calls(some[0]), self._closed[some[0]], -layers

        yield from sorted(kin.values(), key=priority)

    def try_to_open(self, kin: list[Entry]) -> bool:
        """A row of like blocks opens on its first block, and only if that opens too."""
        rows = [entry for entry in kin if isinstance(entry, Part) and entry.kind == "row"]
        entries = kin + [self._groups.entries(row)[0] for row in rows]
        budget = _WIDE_BUDGET if all(map(self._is_urgent, kin)) else _BUDGET
        if self._count + sum(map(self._cost, entries)) > budget:
            return False
        self.open(entries)
        return True

    def open(self, entries: list[Entry]) -> None:
        for entry in entries:
            self._count += self._cost(entry)
            self._closed |= dict.fromkeys(self._shown_in(entry), self._closed.pop(entry) + 1)
            self.opened.add(entry)
            if isinstance(entry, Part) and entry.kind == "row":
                self.opened.update(self._groups.entries(entry))  # for when its pages are turned

    def _shown_in(self, entry: Entry) -> list[Entry]:
        inner = self._groups.entries(entry)
        return inner[:1] if isinstance(entry, Part) and entry.kind == "row" else inner

    def _cost(self, entry: Entry) -> int:
        return 2 if isinstance(entry, Part) and entry.kind == "row" else len(self._groups.entries(entry))

    def _is_worth_opening(self, entry: Entry) -> bool:
        part = self._groups.part(entry)
        if isinstance(entry, Part):
            first = self._groups.entries(entry)[0] if entry.kind == "row" else None
            return entry.kind == "block" if first is None else self._is_worth_opening(first)
        if not self._picture.is_scope(entry) or self._has_many_calls(entry):
            return False
        if self._holds_calls(entry) or (not self._layers and self._wraps_model(entry)):
            return True
        if part.is_leaf or self._picture.is_library_layer(entry):
            return False
        inner = [e for e in self._groups.entries(entry) if self._is_layer(e)]
        is_several = len(inner) > 1 or any(isinstance(e, Part) and e.kind != "layer" for e in inner)
        return is_several or self._picture.is_loop(entry) or any(map(self._holds_several, inner))

    def _holds_several(self, entry: Entry) -> bool:
        """A loop around one cell is one recurrent layer."""
        if isinstance(entry, int) and self._picture.is_loop(entry):
            inner = [e for e in self._groups.entries(entry) if self._groups.part(e).has_weights]
            return len(inner) > 1 or any(map(self._is_worth_opening, inner))
        return self._has_many_calls(entry) or self._is_worth_opening(entry)

    def _is_layer(self, entry: Entry) -> bool:
        is_stated = isinstance(entry, int) and self._picture.stated(entry) is not None
        return is_stated or self._groups.part(entry).has_weights

    def _is_urgent(self, entry: Entry) -> bool:
        if isinstance(entry, Part):
            return False
        is_wrapper = self._wraps_model(entry) and not self._picture.stated(entry)
        return self._holds_calls(entry) or self._picture.is_loop(entry) or is_wrapper

    def _wraps_model(self, scope: int) -> bool:
        if self._layers:
            return self._groups.part(scope).products >= _MOST_OF_MODEL * self._layers
        return self._picture.size(scope) >= _MOST_OF_MODEL * len(self._picture.nodes) > 1

    def _holds_calls(self, entry: Entry) -> bool:
        return isinstance(entry, int) and self._picture.holds_calls(entry) > 0

    def _has_many_calls(self, entry: Entry) -> bool:
        return isinstance(entry, int) and self._picture.holds_calls(entry) > FEW_CALLS
