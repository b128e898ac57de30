"""The tree of name scopes."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, Ints, members
from tb_varhide.model.names import large_table

ROOT = 0


class Scopes:
    """Scopes are numbers, each greater than its parent's.

    A node whose name is also a scope belongs to that scope, as in the stock Graphs tab.
    """

    def __init__(
        self, names: Sequence[str], extra: Iterable[str] = (), deepest: int = limits.MAX_SCOPE_DEPTH
    ) -> None:
        self._deepest = deepest
        self.paths = [""]
        self.leaves = [""]
        self.parents = [ROOT]
        self.depths = [0]
        self.index = index = large_table()
        index[""] = ROOT
        for path in extra:
            if path not in index:
                self._add(path)
        around = [
            index[path] if (path := name.rpartition("/")[0]) in index else self._add(path) for name in names
        ]
        self.of_node = list(map(index.get, names, around))
        # The nodes that have the name of their scope, as a variable has beside its initializer.
        self.is_namesake: Flags = self.node_scopes != np.fromiter(around, np.intp, len(around))

    def __len__(self) -> int:
        return len(self.paths)

    def _add(self, path: str) -> int:
        """Add the scope, and those around it that are new. The limit on depth bounds the recursion."""
        above, _, name = path.rpartition("/")
        if len(path) > self._deepest and path.count("/") >= self._deepest:
            raise VarhideError(f"a name under {path[:60]!r} nests more than {self._deepest} scopes deep")
        parent = self.index[above] if above in self.index else self._add(above)
        scope = self.index[path] = len(self.paths)
        self.paths.append(path)
        self.leaves.append(sys.intern(name))  # few differ, and one copy of each stays in the cache
        self.parents.append(parent)
        self.depths.append(self.depths[parent] + 1)
        return scope

    def chain(self, scope: int) -> Iterator[int]:
        """`scope` and the scopes around it, innermost first, without the root."""
        while scope != ROOT:
            yield scope
            scope = self.parents[scope]

    def contains(self, outer: int, inner: int) -> bool:
        for _ in range(self.depths[inner] - self.depths[outer]):
            inner = self.parents[inner]
        return inner == outer

    def common(self, a: int, b: int) -> int:
        """The innermost scope around both."""
        while a != b:
            if a > b:
                a = self.parents[a]
            else:
                b = self.parents[b]
        return a

    @cached_property
    def node_scopes(self) -> Ints:
        return np.fromiter(self.of_node, np.intp, len(self.of_node))

    @cached_property
    def children(self) -> Adjacency:
        return Adjacency(len(self), np.array(self.parents[1:], np.intp), np.arange(1, len(self)))

    @cached_property
    def nodes(self) -> Adjacency:
        """The nodes directly in each scope."""
        return Adjacency(len(self), self.node_scopes, np.arange(len(self.of_node)))

    @cached_property
    def levels(self) -> list[tuple[Ints, Ints]]:
        """The scopes of each depth from 1 on, with their parents: whole levels move through numpy."""
        depths, parents = np.array(self.depths), np.array(self.parents, np.intp)
        found = (np.flatnonzero(depths == depth) for depth in range(1, max(self.depths) + 1))
        return [(level, parents[level]) for level in found]

    def count(self, nodes: Flags) -> Ints:
        """How many of the flagged nodes each scope holds, at any depth."""
        counts = np.bincount(self.node_scopes[nodes[: len(self.of_node)]], minlength=len(self))
        self.pass_up(counts, np.add)
        return counts

    def pass_up(self, values: NDArray[Any], combine: np.ufunc) -> None:
        """Combine into each scope's value those of the scopes inside it, in place."""
        for level, parents in reversed(self.levels):
            combine.at(values, parents, values[level])

    def under(self, scopes: Iterable[int]) -> Flags:
        """The scopes that are, or lie in, one of `scopes`."""
        inside = np.zeros(len(self), bool)
        inside[list(scopes)] = True
        for level, parents in self.levels:
            inside[level] |= inside[parents]
        return inside

    def nodes_under(self, scopes: Iterable[int]) -> Flags:
        return self.under(scopes)[self.node_scopes]

    def holding(self, nodes: Flags) -> list[int]:
        """The scopes that hold a flagged node directly."""
        return members(np.bincount(self.node_scopes[nodes], minlength=len(self)) > 0)
