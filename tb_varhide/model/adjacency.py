"""Each node's neighbours, in two flat arrays. A tuple for each node costs more than most walks do."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from itertools import islice
from operator import length_hint

import numpy as np
from numpy.typing import NDArray

from tb_varhide.interruption import checkpoint

_WIDE_FRONT = 200  # nodes. For fewer, as on a long chain, a step in numpy costs more than it saves


class Adjacency:
    """For each of `count` nodes, the ends of the edges that start there, in the given order."""

    def __init__(self, count: int, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> None:
        checkpoint()
        bounds = np.append(0, np.cumsum(np.bincount(starts, minlength=count)))
        self._bounds, self._ends = _packed(bounds), _packed(ends[np.argsort(starts, kind="stable")])

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, node: int) -> tuple[int, ...]:
        return tuple(self._ends[self._bounds[node] : self._bounds[node + 1]])

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return map(self.__getitem__, range(len(self)))

    def flood(self, reached: list[int], closed: bytearray) -> None:
        """Append to `reached`, and close, all that it leads to through nodes that are not closed."""
        bounds, ends = self._bounds, self._ends
        waiting = iter(reached)  # it also yields what is appended
        while front := length_hint(waiting):
            if front >= _WIDE_FRONT:
                reached += self._step(np.fromiter(waiting, np.intp, front), np.frombuffer(closed, bool))
                continue
            for node in islice(waiting, _WIDE_FRONT):
                for neighbour in ends[bounds[node] : bounds[node + 1]]:
                    if not closed[neighbour]:
                        closed[neighbour] = 1
                        reached.append(neighbour)

    def _step(self, front: NDArray[np.intp], closed: NDArray[np.bool_]) -> list[int]:
        """Closes the open neighbours of all these nodes at once, and gives each of them once."""
        bounds, ends = np.frombuffer(self._bounds, np.intc), np.frombuffer(self._ends, np.intc)
        counts = bounds[front + 1] - bounds[front]
        totals = np.cumsum(counts)
        neighbours = ends[np.repeat(bounds[front + 1] - totals, counts) + np.arange(totals[-1])]
        opened = np.sort(neighbours[~closed[neighbours]])
        closed[opened] = True
        distinct: list[int] = opened[np.diff(opened, prepend=-1) > 0].tolist()
        return distinct


def _packed(numbers: NDArray[np.intp]) -> array[int]:
    """Python reads single items of an array much faster than of numpy's."""
    return array("i", numbers.astype(np.intc).tobytes())
