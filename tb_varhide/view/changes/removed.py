"""Boxes for what was removed, between the boxes that it took from and gave to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import islice

from tb_varhide.model.graph import members
from tb_varhide.model.scopes import ROOT
from tb_varhide.report.diff.comparison import Comparison
from tb_varhide.view.changes.remnants import Neighbour, Remnant
from tb_varhide.view.frame import Frame
from tb_varhide.view.model import Arrow, Box
from tb_varhide.view.picture import NO_BOX, Picture

_MOST_IN_A_BOX = 12
_MOST_SOURCES = 2


def add_removed(
    frame: Frame, picture: Picture, comparison: Comparison, remnants: Iterable[Remnant]
) -> list[Arrow]:
    """Adds the boxes to the frame, and gives their arrows."""
    by_key = {box.key: box for box in frame.boxes}
    top = frame.breadcrumbs[-1].key if frame.breadcrumbs else None
    arrows, counts = list[Arrow](), Counter[str | None]()

    def holder(neighbour: Neighbour, *, upstream: bool) -> Box | None:
        if neighbour.scope is not None:
            box = picture.box_of_scope(neighbour.scope)
        else:
            box = None if neighbour.node is None else picture.box_of_node(neighbour.node)
        slots = members(picture.slots_in([box])) if box else []
        place = frame.holder_of_slot[slots[-1 if upstream else 0]] if slots else NO_BOX
        return None if place == NO_BOX else frame.boxes[place]

    for number, remnant in enumerate(remnants):
        home = None if remnant.home == ROOT else picture.box_of_scope(remnant.home)
        key = picture.key(home) if home else None
        is_in_view = key == top or (key in by_key and by_key[key or ""].open)
        if not is_in_view or (home is None and remnant.home != ROOT) or counts[key] == _MOST_IN_A_BOX:
            continue
        counts[key] += 1
        sources, targets = (
            [
                box
                for n in islice(remnant.neighbours(comparison, upstream=up), most)
                if (box := holder(n, upstream=up))
            ]
            for up, most in ((True, _MOST_SOURCES), (False, 1))
        )
        box = Box(f"removed:{number}", f"{remnant.name} (removed)", remnant.label, remnant.caption, "op")
        box.kind, box.change = "layer" if remnant.unit else "op", "removed"
        box.parent = _around(by_key, sources[:1] + targets, key if key in by_key else None)
        frame.boxes.append(box)
        keys = list(dict.fromkeys(source.key for source in sources))
        ends = [(source, box.key) for source in keys] + [
            (box.key, t.key) for t in targets if t.key not in keys
        ]
        arrows += [Arrow(source, target, "data", "", 1, removed=True) for source, target in ends]
    return arrows


def _around(by_key: dict[str, Box], neighbours: list[Box], home: str | None) -> str | None:
    """The innermost group within its home that holds both its neighbours, or else its home."""

    def outwards(box: Box) -> list[str | None]:
        return [box.parent, *(outwards(by_key[box.parent]) if box.parent else [])]

    if len(neighbours) < 2:
        return home
    first, second = map(outwards, neighbours)
    common = [key for key in first if key in second]
    return common[0] if home in common else home
