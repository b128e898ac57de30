"""The boxes of one scope, and the one rule for making several of them one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tb_varhide.model.modules import Holding
from tb_varhide.model.tensors import Shape

PlainKind = Literal["input", "output", "variable", "op", "scope"]
GroupKind = Literal["layer", "op group", "block", "row", "series"]

LAYERS_OF_A_BLOCK = 3  # a box with fewer products is small enough to be drawn each time
MOST_LAYERED_CALLS = 32  # more calls of one block are the steps of a sequence, and no model's depth


class Wire(NamedTuple):
    """An edge between two nodes of the graph."""

    tail: int
    port: int
    head: int


@dataclass(eq=False)
class Part:
    """A node or a scope, or a group of parts."""

    kind: PlainKind | GroupKind
    name: str  # "" for a group that has none
    box: int  # as in `model.boxes`; of a group, that of its first member
    takes: list[Wire] = field(default_factory=list)
    gives: list[Wire] = field(default_factory=list)
    members: list[Part] = field(default_factory=list)  # each after those that feed it
    weights: dict[Holding, None] = field(default_factory=dict)
    uses: int = 0  # of those weights
    products: int = 0  # the ops that apply a matrix or a table: one for each layer, as an author counts
    likeness: int = 0  # equal for the same ops on weights of the same shapes
    shape: Shape | None = None  # of the one tensor that it yields
    shared: frozenset[Holding] = frozenset()  # those of its weights that a sibling uses too
    is_leaf: bool = True  # no layer lies within it
    is_aside: bool = False  # no layer comes before it, as with an input or a mask
    stays_closed: bool = False  # it never opens by itself

    @property
    def has_weights(self) -> bool:
        return bool(self.weights or self.products)

    @property
    def holds_calls(self) -> bool:
        return self.uses >= 2 * len(self.weights) > 0

    @property
    def is_reused(self) -> bool:
        return bool(self.shared) or self.holds_calls

    @property
    def shows_one_block(self) -> bool:
        """Whether it is a row that opens on one of its blocks at a time."""
        return self.kind == "row" and not self.members[0].is_leaf

    def plain(self) -> Iterator[Part]:
        """The nodes and scopes that it is made of."""
        if not self.members:
            yield self
        for member in self.members:
            yield from member.plain()


def group_of(kind: GroupKind, members: Sequence[Part], name: str = "") -> Part:
    taken = {wire for member in members for wire in member.takes}
    given = {wire for member in members for wire in member.gives}
    gives = [wire for member in members for wire in member.gives if wire not in taken]
    shapes = {m.shape for m in members if not taken.issuperset(m.gives)} or {members[-1].shape}
    shared = frozenset[Holding]().union(*(member.shared for member in members))
    return Part(
        kind,
        name,
        members[0].box,
        [wire for member in members for wire in member.takes if wire not in given],
        gives,
        list(members),
        {weight: None for member in members for weight in member.weights},
        sum(member.uses for member in members),
        sum(member.products for member in members),
        sum(member.likeness for member in members),
        shapes.pop() if len(shapes) == 1 else None,
        shared,
        kind == "layer" or not any(member.has_weights for member in members),
        all(member.is_aside for member in members),
        kind in ("op group", "series")
        or (kind == "row" and (members[0].is_leaf or _are_steps(members, shared))),
    )


def are_layered_calls(calls: Sequence[Part]) -> bool:
    """Whether the calls of one block are a model's depth, as in ALBERT, so that a figure shows one inside."""
    return (
        len(calls) <= MOST_LAYERED_CALLS and calls[0].products >= LAYERS_OF_A_BLOCK and not calls[0].is_leaf
    )


def _are_steps(blocks: Sequence[Part], shared: frozenset[Holding]) -> bool:
    return shared == blocks[0].weights.keys() and not are_layered_calls(blocks)


class Level:
    """Sibling parts, each after those that feed it and with branches kept together."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._arrange(parts)

    def __len__(self) -> int:
        return len(self.parts)

    def feeders(self, part: Part) -> list[Part]:
        return self._feeders[part]

    def takers(self, part: Part) -> list[Part | None]:
        """With None for what lies outside the level."""
        return list(dict.fromkeys(map(self._taker.get, part.gives)))

    def merge(self, groups: Iterable[Part]) -> None:
        """Put each of these disjoint groups in the place of its members, unless it would invent a path."""
        around = {part.box: group for group in filter(self.is_faithful, groups) for part in group.plain()}
        if around:
            self._arrange(list(dict.fromkeys(around.get(part.box, part) for part in self.parts)))

    def is_faithful(self, group: Part) -> bool:
        """Whether all that goes in reaches all that it feeds, as one box would suggest.

        So no path leaves such a group and enters it again, and merging closes no loop.
        """
        if not (group.takes and group.gives):
            return True
        bits: dict[Part | int, int] = {}
        reached = {
            wire: bits.setdefault(_end(self._giver.get(wire), wire.tail), 1 << len(bits))
            for wire in group.takes
        }
        for member in group.members:
            sources = 0
            for wire in member.takes:
                sources |= reached.get(wire, 0)
            reached.update(dict.fromkeys(member.gives, sources))
        fed: dict[Part | int, int] = defaultdict(int)
        for wire in group.gives:
            fed[_end(self._taker.get(wire), wire.head)] |= reached[wire]
        feeders = {self._giver.get(wire) for wire in group.takes}
        is_loop = any(taker and taker.stays_closed and taker in feeders for taker in self.takers(group))
        return not is_loop and set(fed.values()) == {(1 << len(bits)) - 1}

    def _arrange(self, parts: Sequence[Part]) -> None:
        self._giver = {wire: part for part in parts for wire in part.gives}
        self._taker = {wire: part for part in parts for wire in part.takes}
        self._feeders = {
            part: list(dict.fromkeys(filter(None, map(self._giver.get, part.takes)))) for part in parts
        }
        rank = {part: place for place, part in enumerate(parts)}
        ends = [part for part in parts if not any(self.takers(part))]
        self.parts: list[Part] = []
        seen: set[Part] = set()
        pending = [(part, False) for part in reversed([*ends, *parts])]  # a loop may have no end
        while pending:
            part, is_ready = pending.pop()
            if is_ready:
                self.parts.append(part)
            elif part not in seen:
                seen.add(part)
                pending.append((part, True))
                feeders = sorted(self.feeders(part), key=rank.__getitem__, reverse=True)
                pending += ((feeder, False) for feeder in feeders)


def _end(part: Part | None, node: int) -> Part | int:
    """The nodes of a neighbour that may start open are told apart."""
    return part if part and part.stays_closed else node
