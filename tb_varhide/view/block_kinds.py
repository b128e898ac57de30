"""Which boxes have an inside that a figure would show, and which insides are of one kind."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.blocks.repeats import family_of
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.groups import Entry, Groups
from tb_varhide.view.picture import Picture

_MOST_OF_MODEL = 0.6
_LONGEST_RUN = 12
_MOST_BOOKKEEPING = 3  # boxes without weights around the only one that has some


class BlockKind(NamedTuple):
    """Sizes do not count, nor how many blocks it holds: all the stages of a ResNet are of one kind."""

    class_name: str | None
    holds_calls: bool
    layers: frozenset[tuple[Hashable, int]]  # the classes of its own, each with its count
    blocks: frozenset[Hashable]  # the classes of those within it


class BlockKinds:
    def __init__(self, picture: Picture, groups: Groups) -> None:
        self._picture, self._groups, self._part = picture, groups, groups.part
        self._layers = sum(self._part(entry).products for entry in groups.entries(ROOT))
        self._kinds: dict[Entry, BlockKind | None] = {}

    def of(self, entry: Entry) -> BlockKind | None:
        """None for a box that stays closed. A row is of the kind of its blocks."""
        if entry not in self._kinds:
            if self._groups.shows_one(entry):
                self._kinds[entry] = self.of(self._groups.entries(entry)[0])
            else:
                is_shown = self.has_inside(entry) and not self._shows_little(entry)
                self._kinds[entry] = self._kind(entry) if is_shown else None
        return self._kinds[entry]

    def share(self, entry: Entry) -> float:
        """Of the model's layers; in a graph without any, of its ops."""
        if self._layers:
            return self._part(entry).products / self._layers
        return sum(self._picture.size(p.box) for p in self._part(entry).plain()) / len(self._picture.nodes)

    def has_inside(self, entry: Entry) -> bool:
        """Whether it holds a few calls or several layers, or is a loop that runs one."""
        picture, part = self._picture, self._part(entry)
        if self._groups.shows_one(entry):
            return self.of(entry) is not None
        if isinstance(entry, Part):
            return entry.kind == "block" and entry.products != 1
        if part.stays_closed or not picture.is_scope(entry):
            return False
        if self.holds_calls(entry) or (not self._layers and self.share(entry) >= _MOST_OF_MODEL):
            return True
        if picture.is_library_layer(entry):
            return False
        if part.is_leaf:
            return part.holds_calls and any(map(self.holds_calls, self._groups.entries(entry)))
        return picture.is_loop(entry) or self._holds_several(entry)

    def holds_calls(self, entry: Entry) -> bool:
        return isinstance(entry, int) and self._picture.holds_calls(entry) > 0

    def _kind(self, entry: Entry) -> BlockKind:
        weighted = [inner for inner in self._groups.entries(entry) if self._part(inner).has_weights]
        layers = Counter(self._class(inner) for inner in weighted if self._is_layer(inner))
        blocks = frozenset[Hashable]().union(*(self._classes(e) for e in weighted if not self._is_layer(e)))
        stated = self._picture.stated(entry) if isinstance(entry, int) else None
        return BlockKind(
            stated.class_name if stated else None, self.holds_calls(entry), frozenset(layers.items()), blocks
        )

    def _holds_only_variables(self, entry: Entry) -> bool:
        return all(part.kind == "variable" for part in self._part(entry).plain())

    def _is_layer(self, entry: Entry) -> bool:
        return self._part(entry).is_leaf or (isinstance(entry, int) and self._picture.is_library_layer(entry))

    def _class(self, entry: Entry) -> str:
        part = self._part(entry)
        while part.kind == "row":
            part = part.members[0]
        stated = None if part.members else self._picture.stated(part.box)
        return (stated and stated.class_name) or family_of(part.name)

    def _classes(self, block: Entry) -> frozenset[Hashable]:
        """Its own; or if it only pairs other blocks, as Swin's plain and shifted one, theirs."""
        kind = None if (own := self._class(block)) else self.of(block)
        return kind.blocks if kind and not kind.layers else frozenset([own])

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
        return self.holds_calls(only) or self.of(only) is not None

    def _shows_little(self, entry: Entry) -> bool:
        """Little but a stack, a long run of one layer, or many boxes around the only one with weights."""
        picture = self._picture
        if isinstance(entry, Part) or self.holds_calls(entry) or picture.is_loop(entry):
            return False
        part = self._part(entry)
        entries = [e for e in self._groups.entries(entry) if not self._holds_only_variables(e)]
        inner = list(map(self._part, entries))
        stacked = sum(p.products for p in inner if p.members and p.stays_closed)
        if (part.shared or len(inner) == 1) and stacked >= _MOST_OF_MODEL * part.products > 0:
            return True
        is_run = all(map(self._is_layer, entries)) and len(set(map(self._class, entries))) == 1
        if is_run and part.products > _LONGEST_RUN:
            return True
        weightless = sum(part.kind != "input" and not part.has_weights for part in inner)
        is_alone = sum(part.has_weights for part in inner) == 1
        return is_alone and weightless > _MOST_BOOKKEEPING and not picture.stated(entry)
