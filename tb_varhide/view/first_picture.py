"""Which boxes start open: the inside of each kind of block is shown once, and twins look alike.

1. What is in the way opens.
2. Each kind of block that matters opens once in each role, from the outside in.
3. The twins of what is open follow it, all or none.
4. While the picture is small, other kinds open too, each in all its boxes.

A role is a path without its numbers. `stage1/block2` and `stage3/block1` have one role, so one stands for
both; `encoder/block1` and `decoder/block1` have two, and open together.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from tb_varhide.analysis.blocks.repeats import family_of
from tb_varhide.model.scopes import ROOT
from tb_varhide.view.block_kinds import BlockKind, BlockKinds
from tb_varhide.view.groups import Entry, Groups
from tb_varhide.view.picture import Picture

# The most boxes that each step may leave, open ones included.
_WITH_EACH_KIND, _WITH_TWINS, _SMALL = 64, 48, 30
_MATTERS = 0.1  # of the model's layers

Role = tuple[Hashable, ...]


class _Place(NamedTuple):
    role: Role
    depth: int
    times: float  # how many boxes it stands for, as those around it do


def first_open(picture: Picture, groups: Groups) -> set[Entry]:
    figure = _Figure(picture, groups)
    figure.clear_the_way()
    figure.show_each_kind()
    figure.follow_with_twins()
    figure.fill()
    return set(figure.opened)


class _Figure:
    def __init__(self, picture: Picture, groups: Groups) -> None:
        self._picture, self._groups, self._part = picture, groups, groups.part
        self._kinds = BlockKinds(picture, groups)
        self.opened: dict[Entry, _Place] = {}
        self._closed: dict[Entry, _Place] = {}
        self._shown: dict[tuple[BlockKind | None, Role], Entry] = {}
        self._boxes = self._cost(ROOT)
        self._reveal(ROOT, _Place((), -1, 1))

    def clear_the_way(self) -> None:
        while (entry := self._in_the_way()) is not None:
            self._open(entry)

    def show_each_kind(self) -> None:
        too_large: set[BlockKind] = set()
        while wanted := [item for item in self._by_kind(self._unshown()).items() if item[0] not in too_large]:
            kind, entries = min(wanted, key=lambda item: self._urgency(*item))
            if not self._matters(kind, entries):
                return
            chosen = dict(self._examples(entries))
            if self._fits(chosen, _WITH_EACH_KIND):
                self._closed |= chosen
                self._open_all(chosen)
            else:
                too_large.add(kind)

    def follow_with_twins(self) -> None:
        """Twins are equal but for their weights' values, such as the calls of one module."""
        pairs = ((entry, self._example_for(entry)) for entry in self._closed)
        twins = [
            inner
            for entry, example in pairs
            if example is not None and self._part(entry).likeness == self._part(example).likeness
            for inner in self._like(entry, example)
        ]
        if self._fits(twins, _WITH_TWINS):
            self._open_all(twins)

    def fill(self) -> None:
        while True:
            kinds = sorted(self._by_kind(self._closed).items(), key=lambda item: self._urgency(*item))
            wholes = (
                [e for one in some for e in self._like(one, self._example_for(one))] for _, some in kinds
            )
            if not (entries := next((whole for whole in wholes if self._fits(whole, _SMALL)), None)):
                return
            self._open_all(entries)

    def _in_the_way(self) -> Entry | None:
        """The only box, the only box with weights, or the largest while there is no arrow."""
        picture, parts = self._picture, {entry: self._part(entry) for entry in self._closed}
        scopes = [entry for entry in parts if isinstance(entry, int) and picture.is_scope(entry)]
        weighted = [entry for entry, part in parts.items() if part.has_weights]
        if len(weighted) == 1 and (only := weighted[0]) in scopes:
            inner = (entry for entry in self._groups.entries(only) if isinstance(entry, int))
            holds_layer = not parts[only].is_leaf or any(map(picture.stated, inner))
            is_model = holds_layer and not (self._closed[only].depth or parts[only].stays_closed)
            if self._kinds.has_inside(only) or (is_model and not picture.is_library_layer(parts[only].box)):
                return only
        lacks_arrows = len(picture.edges.tails) > 0 and not any(part.gives for part in parts.values())
        if scopes and (len(parts) == 1 or lacks_arrows) and self._boxes < _WITH_TWINS:
            return max(scopes, key=picture.size)
        return None

    def _unshown(self) -> list[Entry]:
        return [entry for entry in self._closed if self._example_for(entry) is None]

    def _example_for(self, entry: Entry) -> Entry | None:
        """The open box that shows its inside already. Calls are always told apart."""
        kind = self._kinds.of(entry)
        return self._shown.get((kind, self._closed[entry].role)) if kind and not kind.holds_calls else None

    def _by_kind(self, entries: Iterable[Entry]) -> dict[BlockKind, list[Entry]]:
        by_kind: dict[BlockKind, list[Entry]] = defaultdict(list)
        for entry in entries:
            if kind := self._kinds.of(entry):
                by_kind[kind].append(entry)
        return by_kind

    def _urgency(self, kind: BlockKind, entries: list[Entry]) -> tuple[bool, bool, int, bool, float]:
        """At one depth, what only holds blocks comes first, so that those are among the examples on offer."""
        depth = min(self._closed[entry].depth for entry in entries)
        is_minor = not self._matters(kind, entries)
        return not kind.holds_calls, is_minor, depth, bool(kind.layers), -self._share(entries)

    def _matters(self, kind: BlockKind, entries: list[Entry]) -> bool:
        is_loop = any(isinstance(entry, int) and self._picture.is_loop(entry) for entry in entries)
        return kind.holds_calls or is_loop or self._share(entries) >= _MATTERS

    def _share(self, entries: list[Entry]) -> float:
        return sum(self._kinds.share(entry) * self._closed[entry].times for entry in entries)

    def _examples(self, entries: list[Entry]) -> Iterator[tuple[Entry, _Place]]:
        """Of boxes of one kind, one for each role: the longest row, and else the first.

        A pair of twins with their own weights, such as `generator` and `generator_1`, has two roles.
        """
        by_role: dict[Hashable, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_role[entry if self._kinds.holds_calls(entry) else self._closed[entry].role].append(entry)
        for some in by_role.values():
            modules = list({frozenset(self._part(e).weights): e for e in reversed(some)}.values())
            if len(modules) != 2 or len({self._part(entry).likeness for entry in modules}) > 1:
                modules = [max(some, key=self._repeats)]
            for number, entry in enumerate(modules):
                role, depth, _ = self._closed[entry]
                times = self._share(some) / len(modules) / (self._kinds.share(entry) or 1)
                yield entry, _Place((*role, number) if number else role, depth, times)

    def _repeats(self, entry: Entry) -> int:
        return len(self._groups.entries(entry)) if self._groups.shows_one(entry) else 1

    def _like(self, entry: Entry, example: Entry | None) -> Iterator[Entry]:
        """What must open for a box to look like its example, from the outside in."""
        yield entry
        if example is not None:
            own, other = self._first_block(entry), self._first_block(example)
            for inner, model in zip(self._groups.entries(own), self._groups.entries(other), strict=False):
                if model in self.opened and self._kinds.of(inner) == self._kinds.of(model) is not None:
                    yield from self._like(inner, model)

    def _first_block(self, entry: Entry) -> Entry:
        return self._first_block(self._groups.entries(entry)[0]) if self._groups.shows_one(entry) else entry

    def _fits(self, entries: Iterable[Entry], budget: int) -> bool:
        return self._boxes + sum(map(self._cost, entries)) <= budget

    def _cost(self, entry: Entry) -> int:
        """A row shows its first block, open, and one box for the others."""
        inner = self._groups.entries(entry)
        return 2 + self._cost(inner[0]) if self._groups.shows_one(entry) else len(inner)

    def _open_all(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._open(entry)

    def _open(self, entry: Entry) -> None:
        place = self.opened[entry] = self._closed.pop(entry)
        self._shown.setdefault((self._kinds.of(entry), place.role), entry)
        self._boxes += self._cost(entry)
        while self._groups.shows_one(entry):
            blocks = self._groups.entries(entry)
            entry, place = blocks[0], place._replace(times=place.times * len(blocks))
            self.opened[entry] = place
        self._reveal(entry, place)

    def _reveal(self, outer: Entry, place: _Place) -> None:
        for entry in self._groups.entries(outer):
            part = self._part(entry)
            while part.kind == "row":
                part = part.members[0]
            name = family_of(part.name)
            # A block of a stage may be named as the stage is, or not at all, as a call is not.
            is_call = outer != ROOT and self._kinds.holds_calls(outer)
            is_same = not name or place.role[-1:] == (name,) or is_call
            role = place.role if is_same else (*place.role, name)
            self._closed[entry] = _Place(role, place.depth + 1, place.times)
