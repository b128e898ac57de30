"""The arrows from weights to their copies and moving averages."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.training import Copy
from tb_varhide.model.variables import Variable
from tb_varhide.view.frame import Frame
from tb_varhide.view.model import Arrow
from tb_varhide.view.remainder import Remainder


class Copied(NamedTuple):
    sources: list[int]  # slots
    targets: list[int]
    label: str
    copies: int


def copy_choices(remainder: Remainder, structure: Structure) -> list[list[list[Copied]]]:
    """For each following, the ways to draw it: all uses of each side, their first uses, or each copy's."""

    def slots(variables: Iterable[Variable], most: int | None) -> list[int]:
        usage = structure.analysis.usage
        return remainder.slots_of([use.node for v in variables for use in usage[v].forward[:most]])

    def copied(copies: Sequence[Copy], most: int | None) -> Copied:
        sources, targets = slots((c.source for c in copies), most), slots((c.target for c in copies), most)
        return Copied(sources, targets, "moving average" if copies[0].is_average else "copy", len(copies))

    return [
        [[copied(copies, None)], [copied(copies, 1)], [copied([copy], 1) for copy in copies]]
        for copies in (following.copies for following in structure.training.followings)
    ]


def copy_arrows(remainder: Remainder, frame: Frame, structure: Structure) -> list[Arrow]:
    """Between the smallest boxes that hold each side, in the first way that has two boxes apart."""
    parents = {box.key: box.parent for box in frame.boxes}

    def path_to(key: str | None) -> list[str]:
        return [*path_to(parents[key]), key] if key else []

    def around(slots: list[int]) -> list[str]:
        levels = zip(*(path_to(frame.boxes[holder].key) for holder in frame.holders_of(slots)), strict=False)
        return [keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, levels)]

    def apart(way: list[Copied]) -> list[tuple[Copied, str, str]]:
        ends = ((some, around(some.sources), around(some.targets)) for some in way)
        return [(some, a[-1], b[-1]) for some, a, b in ends if a and b and a[-1] not in b and b[-1] not in a]

    arrows: dict[tuple[str, str], Arrow] = {}
    for ways in copy_choices(remainder, structure):
        for some, source, target in next(filter(None, map(apart, ways)), []):
            arrow = arrows.setdefault((source, target), Arrow(source, target, "copy", some.label, 0))
            arrow.count += some.copies
    return list(arrows.values())
