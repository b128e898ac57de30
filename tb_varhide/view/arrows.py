"""The arrows between visible boxes: every edge between their nodes, one arrow for each kind."""

from __future__ import annotations

from collections import Counter

import numpy as np

from tb_varhide.model.graph import Flags
from tb_varhide.model.tensors import output_shape
from tb_varhide.view.frame import Frame
from tb_varhide.view.labels import shape_text
from tb_varhide.view.model import Arrow, ArrowKind
from tb_varhide.view.picture import CONTROL, NO_BOX, Picture

_KINDS: tuple[ArrowKind, ...] = ("data", "variable", "control")
_HUB_DEGREE = 16


def visible_arrows(picture: Picture, frame: Frame, lit_slots: Flags) -> list[Arrow]:
    boxes = frame.boxes
    tails, heads = frame.holder_of_slot[picture.tails], frame.holder_of_slot[picture.heads]
    outside = np.array([box.kind == "outside" for box in boxes] + [True])  # NO_BOX indexes the last
    edges = np.flatnonzero(
        (tails != heads) & (tails != NO_BOX) & (heads != NO_BOX) & ~(outside[tails] & outside[heads])
    )
    codes = (tails[edges] * len(boxes) + heads[edges]) * len(_KINDS) + picture.kinds[edges]
    codes, samples, arrow_of = np.unique(codes, return_index=True, return_inverse=True)
    tensors = np.stack([arrow_of, picture.tails[edges], picture.ports[edges]])
    tensors = tensors[:, np.lexsort(tensors)]
    is_first = np.concatenate([[True], (np.diff(tensors) != 0).any(axis=0)])[: len(edges)]
    counts = np.bincount(tensors[0, is_first], minlength=len(codes))
    direct = np.bincount(arrow_of, ~picture.bridged[edges], len(codes))
    lit = np.bincount(arrow_of, lit_slots[picture.tails[edges]] & lit_slots[picture.heads[edges]], len(codes))

    arrows = []
    for number, edge in enumerate(edges[samples].tolist()):
        count, kind = int(counts[number]), int(picture.kinds[edge])
        label = "" if kind == CONTROL else f"{count:,} tensors" if count > 1 else _shape_label(picture, edge)
        source, target = boxes[tails[edge]].key, boxes[heads[edge]].key
        label = "" if boxes[tails[edge]].detail.partition(",")[0] == label else label
        arrows.append(
            Arrow(source, target, _KINDS[kind], label, count, not direct[number], lit=bool(lit[number]))
        )
    return arrows


def mark_hubs(arrows: list[Arrow]) -> None:
    """A box joined to most others slows any layout. Each neighbour keeps an arrow, so that it has a place."""
    degrees = Counter(key for arrow in arrows for key in (arrow.source, arrow.target))
    hubs = {key for key, degree in degrees.items() if degree >= _HUB_DEGREE}
    for arrow in reversed(arrows):
        ends = (arrow.source, arrow.target)
        if not hubs.isdisjoint(ends) and all(degrees[key] > (2 if key in hubs else 1) for key in ends):
            arrow.hub = True
            degrees.subtract(ends)


def _shape_label(picture: Picture, edge: int) -> str:
    if picture.bridged[edge]:
        return ""  # the hidden ops may have changed it
    shape = output_shape(
        picture.graph.definition(picture.nodes[picture.tails[edge]]), int(picture.ports[edge])
    )
    return shape_text(shape)
