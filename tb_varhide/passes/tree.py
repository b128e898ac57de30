"""The one tree of boxes, which a rewrite names its nodes after and the picture draws.

It starts as the analysis's scopes: box s is scope s. Passes add and move boxes and move nodes, and each box
knows where it came from, so no one reads that from a name. A box that all its nodes have left stays, empty.

    scopes          boxes       origin
    m, m_1          m           the module around the calls m and m_1
                    m/call_1    the scope m
                    m/call_2    the scope m_1
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from tb_varhide.analysis import Analysis
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, Ints
from tb_varhide.model.modules import Family
from tb_varhide.model.names import FreshNames, join, may_repeat
from tb_varhide.model.scopes import ROOT, Scopes

NO_BOX = -1


class Origin(NamedTuple):
    """With no field set, a box only holds together what stayed behind or was moved."""

    scopes: tuple[int, ...] = ()  # of the analysis, merged here; it is known by the first
    share: int = 0  # it holds only this one, from 1, of several calls that share those scopes
    module: Family | None = None  # it holds the calls of this module


class Fork(NamedTuple):
    """For pairs of boxes: the innermost around both, and within that the one around each, or NO_BOX."""

    around: Ints
    first: Ints
    second: Ints


class BoxTree(Scopes):
    """A pass changes a `copy`, and asks that for nothing that is cached.

    Unlike a scope's, a box's number may be less than its parent's, so `fork` takes the place of `common`.
    """

    def __init__(self, analysis: Analysis, size: int) -> None:
        """For the first `size` nodes."""
        self._analysis, self._scopes = analysis, analysis.scopes
        self.leaves, self.parents = self._scopes.leaves, self._scopes.parents
        self.node_scopes = self._scopes.node_scopes[:size]
        self.of_scope = np.arange(len(self._scopes))
        self.of_module: dict[Family, int] = {}
        self.of_share: dict[tuple[int, int], int] = {}  # by scope and call
        self._placed: dict[tuple[int, str], int] = {}  # the boxes that are new or moved, by parent and leaf
        self._origins: dict[int, Origin] = {}  # where `of_scope` does not tell
        self._endings: dict[int, str] = {}  # what follows its box's path in a placed node's name

    def __len__(self) -> int:
        return len(self.parents)

    def copy(self) -> BoxTree:
        tree = BoxTree(self._analysis, 0)
        for field in vars(tree).keys() - {"_analysis", "_scopes"}:
            setattr(tree, field, getattr(self, field).copy())
        return tree

    def find(self, parent: int, leaf: str) -> int | None:
        if (box := self._placed.get((parent, leaf))) is None and parent < len(self._scopes):
            box = self._scopes.index.get(join(self._scopes.paths[parent], leaf))
        return box if box and (self.parents[box], self.leaves[box]) == (parent, leaf) else None

    def child(self, parent: int, leaf: str) -> int:
        """The box of this name, which is new unless there is one. A GraphDef could not keep two apart."""
        if (box := self.find(parent, leaf)) is None:
            box = self._placed[parent, leaf] = len(self)
            self.parents.append(parent)
            self.leaves.append(leaf)
        return box

    def move(self, box: int, parent: int, leaf: str) -> None:
        """With all that it holds, to a name that is free."""
        self.parents[box], self.leaves[box], self._placed[parent, leaf] = parent, leaf, box

    def place(self, node: int, box: int, leaf: str) -> None:
        """Move a node, under a new name."""
        namesake = self.find(box, leaf)
        self.node_scopes[node] = namesake or box
        self._endings[node] = "" if namesake else leaf if box == ROOT else f"/{leaf}"

    def add_module(self, module: Family) -> None:
        """Its calls have been moved. A single one needs no box around it."""
        box = int(self.of_scope[module.calls[0]])
        self.of_module[module] = box if len(module.calls) == 1 else self.parents[box]
        if len(module.calls) > 1:
            self._origins[self.parents[box]] = Origin(module=module)

    def add_share(self, box: int, scopes: tuple[int, ...], number: int) -> None:
        self._origins[box] = Origin(scopes, number)
        self.of_share |= {(scope, number): box for scope in scopes}

    def origin(self, box: int) -> Origin:
        """Where the scope of some variables and that of the ops which use them meet, the ops' comes first."""
        if box in self._origins:
            return self._origins[box]
        scopes = self._scopes_in[box]
        if len(scopes) > 1:
            scopes = tuple(sorted(scopes, key=lambda s: (s not in self._calls, not self._computes[s])))
        return Origin(scopes)

    def fork(self, first: Ints, second: Ints) -> Fork:
        ends, below = np.stack([first, second]), np.full((2, len(first)), NO_BOX, np.intp)
        apart = np.flatnonzero(first != second)
        while len(apart):
            deeper = np.argmax(self._depths[ends[:, apart]], axis=0)
            below[deeper, apart] = ends[deeper, apart]
            ends[deeper, apart] = self._parents[ends[deeper, apart]]
            apart = apart[ends[0, apart] != ends[1, apart]]
        return Fork(ends[0], *below)

    def of_only(self, nodes: Flags) -> Scopes:
        """The same boxes around just these nodes. A namesake that is alone in its box takes its place."""
        boxes = self.node_scopes
        is_alone = self.count(nodes) == np.bincount(boxes[self.is_namesake & nodes], minlength=len(self))
        tree = BoxTree(self._analysis, 0)
        tree.leaves, tree.parents, tree.levels, tree._placed = (
            self.leaves,
            self.parents,
            self.levels,
            self._placed,
        )
        tree.node_scopes = np.where(is_alone[boxes], self.around_node, boxes)[nodes]
        return tree

    def path(self, box: int) -> str:
        """Spares making all `paths`. The limit on depth bounds the recursion."""
        if not self._is_renamed[box]:
            return self._scopes.paths[box]
        return join(self.path(self.parents[box]), self.leaves[box])

    def names(self, reserved: Iterable[str]) -> list[str]:
        """Of the nodes. One that was moved takes a suffix if its name is another's, or is `reserved`."""
        places = self._analysis.program.places[: len(self.node_scopes)]
        if not self.is_moved.any():
            return places
        former, paths = self._scopes.paths, self.paths
        nodes = zip(places, self._scopes.of_node, self.of_node, strict=False)
        names = [place.replace(former[scope], paths[box], 1) for place, scope, box in nodes]
        for node, ending in self._endings.items():
            names[node] = paths[self.of_node[node]] + ending
        taken = set(reserved)
        if may_repeat(chain(taken, names)):
            moved = [node for node, place in enumerate(places) if names[node] != place]
            fresh = FreshNames(
                [*taken, *(place for node, place in enumerate(places) if names[node] == place)]
            )
            for node, name in zip(moved, fresh.claim_all([names[node] for node in moved]), strict=True):
                names[node] = name
        return names

    @cached_property
    def paths(self) -> list[str]:  # type: ignore[override]
        paths, parents, leaves = (
            self._scopes.paths + self.leaves[len(self._scopes) :],
            self.parents,
            self.leaves,
        )
        for level, _ in self.levels:
            for box in level[self._is_renamed[level]].tolist():
                paths[box] = f"{paths[parents[box]]}/{leaves[box]}" if parents[box] else leaves[box]
        return paths

    @cached_property
    def index(self) -> dict[str, int]:  # type: ignore[override]
        return {path: box for box, path in enumerate(self.paths)}

    @cached_property
    def depths(self) -> list[int]:  # type: ignore[override]
        depths: list[int] = self._depths.tolist()
        return depths

    @cached_property
    def of_node(self) -> list[int]:  # type: ignore[override]
        boxes: list[int] = self.node_scopes.tolist()
        return boxes

    @cached_property
    def is_namesake(self) -> Flags:  # type: ignore[override]
        flags = self._scopes.is_namesake[: len(self.node_scopes)].copy()
        flags[list(self._endings)] = [not ending for ending in self._endings.values()]
        return flags

    @cached_property
    def around_node(self) -> Ints:
        """The box that each node lies in: for a namesake, the one around its own."""
        return np.where(self.is_namesake, self._parents[self.node_scopes], self.node_scopes)

    @cached_property
    def is_moved(self) -> Flags:
        """By node. All others keep their names."""
        boxes = self.node_scopes
        flags: Flags = (boxes != self._scopes.node_scopes[: len(boxes)]) | self._is_renamed[boxes]
        flags[list(self._endings)] = True
        return flags

    @cached_property
    def levels(self) -> list[tuple[Ints, Ints]]:
        found = (np.flatnonzero(self._depths == depth) for depth in range(1, self._depths.max() + 1))
        return [(level, self._parents[level]) for level in found]

    @cached_property
    def _parents(self) -> Ints:
        return np.array(self.parents, np.intp)

    @cached_property
    def _depths(self) -> Ints:
        depths, above = np.zeros(len(self), np.intp), np.arange(len(self))
        while above.any():
            depths += above != ROOT
            above = self._parents[above]
        return depths

    @cached_property
    def _is_renamed(self) -> Flags:
        return self.under(self._placed.values())

    @cached_property
    def _scopes_in(self) -> Adjacency:
        return Adjacency(len(self), self.of_scope, np.arange(len(self.of_scope)))

    @cached_property
    def _calls(self) -> set[int]:
        return {call for module in self.of_module for call in module.calls}

    @cached_property
    def _computes(self) -> Ints:
        return self._scopes.count(self._analysis.computes)
