"""What lights up: the flow into or out of the selection, or the uses of chosen variables."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, members, spread
from tb_varhide.model.names import leaf
from tb_varhide.model.variables import Variable
from tb_varhide.report.highlights import highlighted
from tb_varhide.view.frame import Frame
from tb_varhide.view.groups import boxes_of
from tb_varhide.view.model import Arrow, Box
from tb_varhide.view.picture import NO_BOX
from tb_varhide.view.remainder import Remainder
from tb_varhide.view.sizes import size_text
from tb_varhide.view.variable_details import name_of
from tb_varhide.wording import counted


def traced_slots(remainder: Remainder, frame: Frame, direction: str | None) -> Flags:
    picture, edges = remainder.picture, remainder.edges
    if direction is None or frame.selected is None:
        return np.zeros(len(picture.nodes), bool)
    starts, ends = (edges.tails, edges.heads) if direction == "downstream" else (edges.heads, edges.tails)
    onward = Adjacency(len(picture.nodes), starts, ends)
    return spread(members(picture.slots_in(boxes_of(frame.selected))), onward)


def light_boxes(frame: Frame, holders: list[int]) -> None:
    by_key = {box.key: box for box in frame.boxes}
    for holder in set(holders) - {NO_BOX}:
        box: Box | None = frame.boxes[holder]
        while box and not box.lit:
            box.lit = True
            box = by_key.get(box.parent or "")


class Lights(NamedTuple):
    """What a line of the Sharing panel lights up, whatever is open."""

    uses: list[list[int]]  # slots, for each variable
    others: list[int]  # slots: the ops that apply those, a finding's cuts, and calls that are one node each
    source: Box | None  # while variable edges are hidden, these variables' are drawn again from this


def lights_of(remainder: Remainder, structure: Structure, key: str) -> Lights:
    picture, analysis = remainder.picture, structure.analysis

    def slots_using(variable: Variable) -> list[int]:
        uses = analysis.usage[variable].forward or analysis.uses_of(variable)
        return remainder.slots_of([use.node if remainder.removed[use.tap] else use.tap for use in uses])

    told = highlighted(structure, key)  # a finding, or a line of what trains
    variables = told.variables if told else structure.variables_for(key)
    uses = list(map(slots_using, variables))
    # The op that takes a weight may only transpose it, outside the layer that borrows it.
    applying = [use.node for variable in variables for use in analysis.usage[variable].forward]
    if told:
        return Lights(uses, remainder.slots_of(applying + told.nodes), None)
    module = structure.modules.get(key[2:]) if key.startswith("M:") else None
    in_calls = analysis.scopes.nodes_under(module.sites if module else ()) & picture.is_closed_layer
    # A borrower may get a weight through an op outside it, such as a transpose.
    borrowed = structure.borrowed_by.get(key[2:], ()) if key.startswith("M:") else ()
    in_calls |= analysis.graph.flags(use.node for v in borrowed for use in structure.calls.borrowed[v])
    source = None
    if variables and picture.draft.options.hide_variable_edges:
        label = f"variables of {leaf(module.path) or 'the model'}" if module else name_of(key, variables)
        source = Box(key, label, label, size_text(analysis, variables), "variable", lit=True)
    return Lights(uses, remainder.slots_of(applying + members(in_calls)), source)


def highlight(remainder: Remainder, frame: Frame, structure: Structure, key: str) -> list[Arrow]:
    """Light up the boxes. Gives the arrows of the variables, and adds the box that they come from."""
    uses, others, source = lights_of(remainder, structure, key)
    taken = Counter(holder for slots in uses for holder in frame.holders_of(slots))
    light_boxes(frame, [*taken, *frame.holders_of(others)])
    if not (taken and source):
        return []
    frame.boxes.append(source)
    return [lit_arrow(key, frame.boxes[holder].key, count) for holder, count in sorted(taken.items())]


def lit_arrow(source: str, target: str, count: int) -> Arrow:
    return Arrow(source, target, "variable", counted(count, "variable") if count > 1 else "", count, lit=True)
