"""How far the boxes of a file open. Each box comes with its details, so a large graph must stop early."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tb_varhide.model.scopes import ROOT
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.groups import Entry
from tb_varhide.wording import counted

_MOST_BOXES = 4_000
# The details of one box take a pass over the whole graph.
_MOST_BOXES_TIMES_NODES = 80_000_000


class Reach(NamedTuple):
    openable: set[Entry]
    note: str | None


def reaches(tree: DrawnTree) -> Iterator[Reach]:
    """Those that are within the limit, the widest first. The last opens nothing."""
    most = min(_MOST_BOXES, _MOST_BOXES_TIMES_NODES // max(len(tree.picture.graph), 1))
    levels, is_whole = _levels(tree, most, opens_layers=True)
    if is_whole:
        yield Reach(set().union(*levels), None)
    levels, is_whole = _levels(tree, most, opens_layers=False)
    for depth in range(len(levels), -1, -1):
        below = "" if is_whole and depth == len(levels) else f", and {counted(depth + 1, 'level')} at most"
        note = f"The graph is too large for one file, so this one goes down to layers only{below}"
        yield Reach(set().union(*levels[:depth]), note)


def _levels(tree: DrawnTree, most: int, *, opens_layers: bool) -> tuple[list[list[Entry]], bool]:
    """What opens at each depth, as far as whole levels fit, and whether all do."""
    levels: list[list[Entry]] = []
    shown = tree.inside(ROOT)
    count = len(shown)
    while level := [
        e for e in filter(tree.groups.has_inside, shown) if opens_layers or not _is_layer(tree, e)
    ]:
        shown = []
        for entry in level:
            shown += tree.inside(entry)
            if count + len(shown) > most:
                return levels, False
        count += len(shown)
        levels.append(level)
    return levels, True


def _is_layer(tree: DrawnTree, entry: Entry) -> bool:
    """Or a gathering of ops: no layer lies within it."""
    if isinstance(entry, int):
        return tree.groups.part(entry).is_leaf and not tree.picture.holds_calls(entry)
    return entry.kind in ("layer", "op group") or not entry.has_weights
