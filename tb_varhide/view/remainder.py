"""What is left of a picture once the user has hidden ops and boxes.

Hiding comes last. Boxes were grouped, named, counted and opened before, and none of that changes.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

import numpy as np

from tb_varhide.model.graph import Flags, members
from tb_varhide.model.variables import Variable
from tb_varhide.passes.bridge_gaps import find_bridges
from tb_varhide.view.edges import CONTROL, edges_of
from tb_varhide.view.picture import NO_BOX, Picture


class Remainder:
    def __init__(self, picture: Picture, hidden: Flags) -> None:
        """`hidden` flags the nodes that the user hid, of those that the switches left."""
        self.picture, self.hidden = picture, hidden
        self.removed: Flags = picture.draft.removed | hidden
        self.edges, self.slot_of_node = picture.edges, picture.slot_of_node
        self.junctions: list[int] = []  # the hidden slots in which many paths meet
        nodes = np.array(picture.nodes, np.intp)
        is_hidden = hidden[nodes]
        if is_hidden.any():
            edges = picture.edges
            # A constant belongs to the op that is gone, and is no path through it.
            paths = edges.only((edges.kinds != CONTROL) & ~picture.is_shared_constant[nodes][edges.tails])
            bridges, self.junctions = find_bridges(paths.tails, paths.ports, paths.heads, is_hidden)
            wires = np.array(bridges, np.intp).reshape(-1, 3)
            kept = edges.only(~is_hidden[edges.tails] & ~is_hidden[edges.heads])
            self.edges = kept.joined(edges_of(wires, picture.is_carrier[nodes], bridged=True))
            self.slot_of_node = np.where(hidden, NO_BOX, picture.slot_of_node)
        self._is_left = np.concatenate([picture.scopes.count(~is_hidden) > 0, ~is_hidden])

    def has_any(self, boxes: list[int]) -> bool:
        """Whether something is left of these boxes."""
        return any(map(self._is_left.item, boxes))

    def junctions_in(self, boxes: list[int]) -> list[int]:
        """As boxes."""
        inside = self.picture.slots_in(boxes) if self.junctions else np.zeros(0, bool)
        return [self.picture.first_node_box + slot for slot in self.junctions if inside[slot]]

    def box_of_node(self, node: int) -> int | None:
        box = None if self.hidden[node] else self.picture.box_of_node(node)
        return box if box is not None and self._is_left[box] else None

    def variables_of(self, node: int) -> list[Variable]:
        """Where the op that takes a variable is hidden, the op that applies it shows the chip."""
        return list(dict.fromkeys([*self.picture.variables_of(node), *self._rerouted.get(node, ())]))

    def slots_of(self, nodes: list[int]) -> list[int]:
        """Of those that are drawn."""
        slots = self.slot_of_node[[node for node in nodes if node < len(self.slot_of_node)]]
        return members(np.bincount(slots[slots != NO_BOX]) > 0)

    @cached_property
    def _rerouted(self) -> dict[int, list[Variable]]:
        rerouted = defaultdict(list)
        if self.hidden.any():
            for variable, usage in self.picture.analysis.usage.items():
                for use in usage.forward:
                    if self.hidden[use.tap]:
                        rerouted[use.node].append(variable)
        return rerouted
