"""`scope`, `open` and `closed`: the boxes that their names stand for, as the tab's state.

A name is a box's class, or its path or the end of that. "." and "/" are the same, so `layers.1.mlp`,
`mlp` and `LlamaMLP` all name `model/layers.1/mlp`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tb_varhide.errors import VarhideError
from tb_varhide.model.scopes import ROOT
from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.drawn_tree import DrawnTree
from tb_varhide.view.groups import Entry
from tb_varhide.wording import listed, near_matches


class _Named(NamedTuple):
    entry: Entry
    paths: list[str]  # as drawn, and as in the graph
    class_name: str | None


def framed(
    viewer: Viewer, state: ViewState, scope: str | None, opened: Sequence[str], closed: Sequence[str]
) -> ViewState:
    """Opening a box opens those around it and turns to its page. Closing has the last word."""
    if scope is None and not (opened or closed):
        return state
    scene, choices = viewer.scene(state)
    tree = scene.tree(choices, by_levels=state.depth is not None)
    groups, top = tree.groups, ROOT if scope is None else _only(tree, scope)
    boxes = _boxes_within(tree, top)
    place = "" if scope is None else f" in {scope!r}"
    to_open, to_close = (
        [box.entry for name in names for box in _matching(boxes, name, place)] for names in (opened, closed)
    )
    pages: dict[str, int] = {}
    keys = dict.fromkeys(map(groups.key, to_open))
    for entry in to_open:
        for outer in groups.outwards(entry):
            keys[groups.key(outer)] = None
            if size := tree.page_size(outer):
                pages.setdefault(groups.key(tree.twin(outer)), groups.entries(outer).index(entry) // size)
            entry = outer
    shut = dict.fromkeys(groups.key(tree.twin(entry)) for entry in to_close)
    state = replace(state, opened=tuple(keys), closed=tuple(shut), pages=pages)
    if scope is None:
        return state
    depth = None if state.depth is None else state.depth + len(groups.outwards(top)) + 1
    return replace(state, focus=groups.key(top), depth=depth)


def _only(tree: DrawnTree, name: str) -> Entry:
    """Of boxes of one class, or of like boxes in a row of blocks, the first stands for all."""
    found = _matching(_boxes_within(tree, ROOT), name, "")
    whole = [box for box in found if _dotted(name) in map(_dotted, box.paths)]
    first, *others = whole[:1] or found
    twin = tree.groups.twin
    if any(
        twin(box.entry) != twin(first.entry) and not box.class_name == first.class_name == name
        for box in others
    ):
        raise VarhideError(
            f"{name!r} could be {listed([box.paths[0] for box in found])}; give more of its path"
        )
    if tree.closed(first.entry).open is None:
        raise VarhideError(f"{name!r} has no inside to draw")
    return first.entry


def _matching(boxes: list[_Named], name: str, place: str) -> list[_Named]:
    end = "." + _dotted(name)
    found = [b for b in boxes if name == b.class_name or any(f".{_dotted(p)}".endswith(end) for p in b.paths)]
    if not found:
        words = (
            word for box in boxes for word in (box.paths[0], box.paths[0].rpartition("/")[2], box.class_name)
        )
        known = list(dict.fromkeys(filter(None, words)))
        raise VarhideError(f"no box{place} has the name or class {name!r}{near_matches(name, known)}")
    return found


def _boxes_within(tree: DrawnTree, top: Entry) -> list[_Named]:
    """The outermost first."""
    entries, boxes = tree.inside(top), []
    for entry in entries:
        boxes.append(_named(tree, entry))
        if tree.groups.has_inside(entry):
            entries += tree.inside(entry)
    return boxes


def _named(tree: DrawnTree, entry: Entry) -> _Named:
    picture = tree.picture
    if not isinstance(entry, int):
        box = tree.closed(entry)
        return _Named(entry, [box.name, box.label], None)
    stated = picture.stated(entry)
    op = None if picture.is_scope(entry) else picture.graph.ops[picture.node_of(entry)]
    return _Named(
        entry, [picture.name(entry), picture.address(entry).name], stated.class_name if stated else op
    )


def _dotted(path: str) -> str:
    return path.strip("/").replace("/", ".")
