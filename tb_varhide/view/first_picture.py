"""Which boxes start open.

1. Open what is in the way: the only box, the only box with weights, or the largest while there is no arrow.
2. Open the boxes that hold several layers or a few calls, from the outside in, while the picture stays within
   its budget. Like boxes open together or not at all. A layer and a group of ops never open by themselves,
   nor does a scope that would show little but bookkeeping, or a call that would show little but a stack.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.blocks.repeats import family_of
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.groups import Entry, Groups
from tb_varhide.view.picture import Picture

_BUDGET = 30  # boxes, open ones included
_WIDE_BUDGET = 56  # for the calls of a module, a loop, and a scope that wraps most of the model
_MOST_OF_MODEL = 0.6
_MOST_BOOKKEEPING = 3  # boxes without weights around the only one that has some


def first_open(picture: Picture, groups: Groups) -> set[Entry]:
    opening = _Opening(picture, groups)
    while (entry := opening.in_the_way()) is not None:
        opening.open([entry])
    while any(map(opening.try_to_open, opening.candidates())):
        pass
    return opening.opened


class _Opening:
    def __init__(self, picture: Picture, groups: Groups) -> None:
        self._picture, self._groups, self._part = picture, groups, groups.part
        self.opened: set[Entry] = set()
        self._closed: dict[Entry, int] = dict.fromkeys(groups.entries(ROOT), 0)  # with their depths
        self._count = len(self._closed)
        self._layers = sum(self._part(entry).products for entry in self._closed)
        self._worth: dict[Entry, bool] = {}

    def in_the_way(self) -> Entry | None:
        picture, parts = self._picture, {entry: self._part(entry) for entry in self._closed}
        scopes = [entry for entry in parts if isinstance(entry, int) and picture.is_scope(entry)]
        weighted = [entry for entry, part in parts.items() if part.has_weights]
        if len(weighted) == 1 and (only := weighted[0]) in scopes:
            inner = (entry for entry in self._groups.entries(only) if isinstance(entry, int))
            holds_layer = not parts[only].is_leaf or any(map(picture.stated, inner))
            is_model = holds_layer and not (self._closed[only] or parts[only].stays_closed)
            if self._has_more(only) or (is_model and not picture.is_library_layer(parts[only].box)):
                return only
        lacks_arrows = len(picture.edges.tails) > 0 and not any(part.gives for part in parts.values())
        if scopes and (len(parts) == 1 or lacks_arrows) and self._count < _WIDE_BUDGET:
            return max(scopes, key=picture.size)
        return None

    def candidates(self) -> list[list[Entry]]:
        """Sets of like boxes: those that hold calls, and then from the outside in, the largest first."""
        kin: dict[Hashable, list[Entry]] = defaultdict(list)
        families: dict[int, str | None] = {}
        for entry in filter(self._is_worth_opening, self._closed):
            part = self._part(entry)
            family = families.setdefault(part.likeness, None if part.members else family_of(part.name))
            kin[self._closed[entry], self._holds_calls(entry) or family].append(entry)

        def priority(some: list[Entry]) -> tuple[bool, int, int]:
            layers = sum(self._part(entry).products for entry in some)
            return not self._holds_calls(some[0]), self._closed[some[0]], -layers

        return sorted(kin.values(), key=priority)

    def try_to_open(self, kin: list[Entry]) -> bool:
        """A row of like blocks opens on its first block, and only if that opens too."""
        entries = kin + [self._groups.entries(row)[0] for row in kin if self._part(row).shows_one_block]
        budget = _WIDE_BUDGET if all(map(self._is_urgent, kin)) else _BUDGET
        fits = self._count + sum(map(self._cost, entries)) <= budget
        if fits:
            self.open(entries)
        return fits

    def open(self, entries: list[Entry]) -> None:
        for entry in entries:
            inner, is_row = self._groups.entries(entry), self._part(entry).shows_one_block
            self._count += self._cost(entry)
            self._closed |= dict.fromkeys(inner[:1] if is_row else inner, self._closed.pop(entry) + 1)
            self.opened.add(entry)

    def _cost(self, entry: Entry) -> int:
        return 2 if self._part(entry).shows_one_block else len(self._groups.entries(entry))

    def _is_worth_opening(self, entry: Entry) -> bool:
        if entry not in self._worth:
            self._worth[entry] = self._has_more(entry) and not self._shows_little(entry)
        return self._worth[entry]

    def _has_more(self, entry: Entry) -> bool:
        return not self._part(entry).stays_closed and self._shows_more(entry)

    def _shows_little(self, entry: Entry) -> bool:
        picture = self._picture
        if isinstance(entry, Part) or self._holds_calls(entry) or picture.is_loop(entry):
            return False
        inner = list(map(self._part, self._groups.entries(entry)))
        stacked = sum(part.products for part in inner if part.stays_closed)
        if self._part(entry).shared and stacked >= _MOST_OF_MODEL * self._part(entry).products > 0:
            return True
        weightless = sum(part.kind != "input" and not part.has_weights for part in inner)
        is_alone = sum(part.has_weights for part in inner) == 1
        return is_alone and weightless > _MOST_BOOKKEEPING and not picture.stated(entry)

    def _shows_more(self, entry: Entry) -> bool:
        """Whether it holds calls or several layers, or is a loop that runs one."""
        picture = self._picture
        if isinstance(entry, Part):
            is_row = entry.shows_one_block
            return self._is_worth_opening(self._groups.entries(entry)[0]) if is_row else entry.kind == "block"
        if not picture.is_scope(entry):
            return False
        if self._holds_calls(entry) or (not self._layers and self._wraps_model(entry)):
            return True
        if picture.is_library_layer(entry):
            return False
        if (part := self._part(entry)).is_leaf:
            return part.holds_calls and any(map(self._holds_calls, self._groups.entries(entry)))
        return picture.is_loop(entry) or self._holds_several(entry)

    def _holds_several(self, scope: int) -> bool:
        """A loop around one cell is one recurrent layer."""
        picture = self._picture
        inner = [
            entry
            for entry in self._groups.entries(scope)
            if self._part(entry).has_weights or (isinstance(entry, int) and picture.stated(entry))
        ]
        if len(inner) != 1:
            return bool(inner)
        if isinstance(only := inner[0], Part):
            return only.kind != "layer"
        if picture.is_loop(only):
            return self._holds_several(only)
        return self._holds_calls(only) or self._is_worth_opening(only)

    def _is_urgent(self, entry: Entry) -> bool:
        if isinstance(entry, Part):
            return False
        is_wrapper = self._wraps_model(entry) and not self._picture.stated(entry)
        return self._holds_calls(entry) or self._picture.is_loop(entry) or is_wrapper

    def _wraps_model(self, scope: int) -> bool:
        """By its layers; in a graph without any, by its ops."""
        if self._layers:
            return self._part(scope).products >= _MOST_OF_MODEL * self._layers
        return self._picture.size(scope) >= _MOST_OF_MODEL * len(self._picture.nodes)

    def _holds_calls(self, entry: Entry) -> bool:
        return isinstance(entry, int) and self._picture.holds_calls(entry) > 0
