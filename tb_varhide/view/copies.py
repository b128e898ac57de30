"""The arrows from weights to their copies and moving averages."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import takewhile

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.variables import Variable
from tb_varhide.view.frame import Frame
from tb_varhide.view.model import Arrow
from tb_varhide.view.remainder import Remainder


def copy_arrows(remainder: Remainder, frame: Frame, structure: Structure) -> list[Arrow]:
    """Between the smallest boxes that hold all uses of each side; where there are none, their first uses."""
    parents = {box.key: box.parent for box in frame.boxes}

    def path_to(key: str | None) -> list[str]:
        return [*path_to(parents[key]), key] if key else []

    def around(variables: Iterable[Variable], most: int | None) -> list[str]:
        uses = [use.node for v in variables for use in structure.analysis.usage[v].forward[:most]]
        holders = frame.holders_of(remainder.slots_of(uses))
        levels = zip(*(path_to(frame.boxes[holder].key) for holder in holders), strict=False)
        return [keys[0] for keys in takewhile(lambda keys: len(set(keys)) == 1, levels)]

    arrows: dict[tuple[str, str], Arrow] = {}
    for following in structure.training.followings:
        copies = following.copies
        for choices, most in (([copies], None), ([copies], 1), ([[copy] for copy in copies], 1)):
            ends = [
                (some, around((c.source for c in some), most), around((c.target for c in some), most))
                for some in choices
            ]
            apart = [
                (some, a[-1], b[-1]) for some, a, b in ends if a and b and a[-1] not in b and b[-1] not in a
            ]
            for some, source, target in apart:
                label = "moving average" if some[0].is_average else "copy"
                arrows.setdefault((source, target), Arrow(source, target, "copy", label, 0)).count += len(
                    some
                )
            if apart:
                break
    return list(arrows.values())
