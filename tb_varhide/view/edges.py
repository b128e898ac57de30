"""The edges between drawn nodes."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tb_varhide.model.graph import Flags, Ints

DATA, VARIABLE, CONTROL = range(3)


class Edges(NamedTuple):
    """Ends are slots: places among the picture's nodes."""

    tails: Ints
    ports: Ints
    heads: Ints
    kinds: Ints
    bridged: Flags  # it runs through what is hidden

    def only(self, kept: Flags) -> Edges:
        return Edges._make(column[kept] for column in self)

    def joined(self, other: Edges) -> Edges:
        return Edges._make(map(np.concatenate, zip(self, other, strict=True)))


def edges_of(wires: Ints, is_carrier: Flags, *, bridged: bool) -> Edges:
    """`wires` has a row of tail, port and head for each. `is_carrier` is by slot."""
    tails, ports, heads = wires.T
    kinds = np.where(ports < 0, CONTROL, np.where(is_carrier[tails], VARIABLE, DATA))
    return Edges(tails, ports, heads, kinds, np.full(len(tails), bridged))
