"""The names that search reads, for one picture. Each list is made when it is first asked for."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tb_varhide.model.graph import members
from tb_varhide.view.patterns import Texts
from tb_varhide.view.picture import NO_BOX, Picture

_PART_SECONDS = 0.03


class SearchIndex:
    def __init__(self, picture: Picture) -> None:
        self._picture = picture

    def prepare(self) -> bool:
        """Does a part of what the first search would have to, and says whether it was the last.

        A query waits for the part in hand, and most need only the first names.
        """
        until = time.monotonic() + _PART_SECONDS
        return all(time.monotonic() < until for texts in self._all_texts() for _ in texts.blocks())

    def _all_texts(self) -> Iterator[Texts]:
        yield self.names
        yield self.original_names
        yield from self.undrawn_scopes[1]
        yield from self.undrawn_nodes[1]

    @cached_property
    def boxes(self) -> list[int]:
        """Outer scopes first, so that they are among the hits that are counted."""
        first = self._picture.first_node_box
        return [*self._scopes, *range(first, first + len(self._picture.nodes))]

    @cached_property
    def names(self) -> Texts:
        picture = self._picture
        return Texts(
            [*picture.draft.tree.paths, *map(picture.draft.names.__getitem__, picture.nodes)], self.boxes
        )

    @cached_property
    def original_names(self) -> Texts:
        picture = self._picture
        scopes = (picture.address(box).name for box in self._scopes)
        return Texts([*scopes, *map(picture.graph.names.__getitem__, picture.nodes)])

    @cached_property
    def undrawn_nodes(self) -> tuple[list[int], list[Texts]]:
        picture = self._picture
        nodes = members(picture.slot_of_node == NO_BOX)
        return nodes, _namings(nodes, picture.draft.names, picture.graph.names)

    @cached_property
    def undrawn_scopes(self) -> tuple[list[int], list[Texts]]:
        """Of the analysis."""
        picture, scopes = self._picture, self._picture.analysis.scopes
        undrawn = members(scopes.count(picture.slot_of_node != NO_BOX) == 0)
        return undrawn, _namings(undrawn, picture.draft.scope_paths, scopes.paths)

    @cached_property
    def _scopes(self) -> list[int]:
        drawn = np.flatnonzero(self._picture.sizes[1:]) + 1
        return sorted(drawn.tolist(), key=self._picture.scopes.depths.__getitem__)


def _namings(parts: list[int], names: list[str], originals: list[str]) -> list[Texts]:
    """The parts' names now and, if any differs, their original names."""
    namings = [names] if names == originals else [names, originals]
    return [Texts(naming, parts) for naming in namings]
