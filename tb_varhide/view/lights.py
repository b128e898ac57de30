"""What lights up: the flow into or out of the selection, or the uses of chosen variables."""

from __future__ import annotations

from collections import Counter

import numpy as np

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, members, spread
from tb_varhide.model.names import leaf
from tb_varhide.report.highlights import highlighted
from tb_varhide.view.frame import Frame
from tb_varhide.view.groups import boxes_of
from tb_varhide.view.labels import size_text
from tb_varhide.view.model import Arrow, Box
from tb_varhide.view.picture import NO_BOX, Picture
from tb_varhide.wording import counted


def traced_slots(picture: Picture, frame: Frame, direction: str | None) -> Flags:
    if direction is None or frame.selected is None:
        return np.zeros(len(picture.nodes), bool)
    starts, ends = (
        (picture.tails, picture.heads) if direction == "downstream" else (picture.heads, picture.tails)
    )
    onward = Adjacency(len(picture.nodes), starts, ends)
    return spread(members(picture.slots_in(boxes_of(frame.selected))), onward)


def light_boxes(frame: Frame, holders: list[int]) -> None:
    by_key = {box.key: box for box in frame.boxes}
    for holder in set(holders) - {NO_BOX}:
        box: Box | None = frame.boxes[holder]
        while box and not box.lit:
            box.lit = True
            box = by_key.get(box.parent or "")


def highlight(picture: Picture, frame: Frame, structure: Structure, key: str) -> list[Arrow]:
    """Light up the uses. While variable edges are hidden, draw these variables' again, from one new box."""
    told = highlighted(structure, key)  # a finding, or a line of what trains
    variables, usage = told.variables if told else structure.variables_for(key), picture.analysis.usage
    taken: Counter[int] = Counter()
    for variable in variables:
        uses = usage[variable].forward or picture.analysis.uses_of(variable)
        slots = picture.slot_of_node[
            [use.node if picture.draft.removed[use.tap] else use.tap for use in uses]
        ]
        taken.update(set(frame.holder_of_slot[slots[slots != NO_BOX]].tolist()) - {NO_BOX})
    light_boxes(frame, list(taken))
    if told:
        slots = picture.slot_of_node[told.nodes]
        light_boxes(frame, frame.holder_of_slot[slots[slots != NO_BOX]].tolist())
        return []
    if module := structure.modules.get(key[2:]) if key.startswith("M:") else None:
        calls = picture.analysis.scopes.nodes_under(module.sites) & picture.is_closed_layer
        light_boxes(frame, frame.holder_of_slot[calls[picture.nodes]].tolist())
    if not (taken and picture.draft.options.hide_variable_edges):
        return []
    name = key[2:] if key.startswith("M:") or len(variables) > 1 else variables[0].name
    label = f"variables of {leaf(name) or 'the model'}" if key.startswith("M:") else name
    frame.boxes.append(Box(key, label, label, size_text(picture.analysis, variables), "variable", lit=True))
    return [
        Arrow(
            key,
            frame.boxes[holder].key,
            "variable",
            counted(count, "variable") * (count > 1),
            count,
            lit=True,
        )
        for holder, count in taken.items()
    ]
