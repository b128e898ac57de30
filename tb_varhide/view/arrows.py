"""The arrows between visible boxes: every edge between their nodes, one arrow for each kind."""

from __future__ import annotations

from collections import Counter

import numpy as np

from tb_varhide.model.graph import Flags, Ints
from tb_varhide.model.tensors import output_shape
from tb_varhide.view.edges import CONTROL, Edges
from tb_varhide.view.frame import Frame
from tb_varhide.view.labels import shape_text
from tb_varhide.view.model import Arrow, ArrowKind, Box
from tb_varhide.view.picture import NO_BOX, Picture
from tb_varhide.view.remainder import Remainder

_KINDS: tuple[ArrowKind, ...] = ("data", "variable", "control")
_HUB_DEGREE = 16


def visible_arrows(remainder: Remainder, frame: Frame, lit_slots: Flags) -> list[Arrow]:
    edges = remainder.edges
    tails, heads = frame.holder_of_slot[edges.tails], frame.holder_of_slot[edges.heads]
    outside = np.array([box.kind == "outside" for box in frame.boxes] + [True])  # NO_BOX indexes the last
    drawn = (tails != heads) & (tails != NO_BOX) & (heads != NO_BOX) & ~(outside[tails] & outside[heads])
    return arrows_between(
        remainder.picture, frame.boxes, edges.only(drawn), tails[drawn], heads[drawn], lit_slots
    )


def arrows_between(
    picture: Picture, boxes: list[Box], edges: Edges, tails: Ints, heads: Ints, lit_slots: Flags
) -> list[Arrow]:
    """Edge i runs from `boxes[tails[i]]` to `boxes[heads[i]]`."""
    codes = (tails * len(boxes) + heads) * len(_KINDS) + edges.kinds
    codes, samples, arrow_of = np.unique(codes, return_index=True, return_inverse=True)
    tensors = np.stack([arrow_of, edges.tails, edges.ports])
    tensors = tensors[:, np.lexsort(tensors)]
    is_first = np.concatenate([[True], (np.diff(tensors) != 0).any(axis=0)])[: len(tails)]
    counts = np.bincount(tensors[0, is_first], minlength=len(codes))
    direct = np.bincount(arrow_of, ~edges.bridged, len(codes))
    lit = np.bincount(arrow_of, lit_slots[edges.tails] & lit_slots[edges.heads], len(codes))

    arrows = []
    for number, edge in enumerate(samples.tolist()):
        count, kind = int(counts[number]), int(edges.kinds[edge])
        source, target = boxes[tails[edge]], boxes[heads[edge]]
        label = f"{count:,} tensors" if count > 1 else _shape_label(picture, edges, edge)
        if kind == CONTROL or source.detail.partition(",")[0] == label:
            label = ""
        arrows.append(
            Arrow(
                source.key, target.key, _KINDS[kind], label, count, not direct[number], lit=bool(lit[number])
            )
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


def _shape_label(picture: Picture, edges: Edges, edge: int) -> str:
    if edges.bridged[edge]:
        return ""  # the hidden ops may have changed it
    if picture.analysis.failed_scope is not None and picture.nodes[edges.heads[edge]] in picture.outputs:
        return ""  # it is the shape of what the failing layer took
    definition = picture.graph.definition(picture.nodes[edges.tails[edge]])
    return shape_text(output_shape(definition, int(edges.ports[edge])))
