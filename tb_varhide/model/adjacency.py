"""Each node's neighbours, in two flat arrays. A tuple for each node costs more than most walks do."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from tb_varhide.interruption import checkpoint

_Ints = NDArray[np.intp]

_WIDE_FRONT = 200  # nodes. For fewer, as on a long chain, a step in numpy costs more than it saves


class Adjacency:
    """For each of `count` nodes, the ends of the edges that start there, in the given order."""

    def __init__(self, count: int, starts: _Ints, ends: _Ints) -> None:
        checkpoint()
        bounds = np.append(0, np.cumsum(np.bincount(starts, minlength=count)))
        self._bounds, self._ends = packed(bounds), packed(ends[np.argsort(starts, kind="stable")])

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, node: int) -> tuple[int, ...]:
        return tuple(self._ends[self._bounds[node] : self._bounds[node + 1]])

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return map(self.__getitem__, range(len(self)))

    def flood(self, seeds: _Ints, closed: bytearray) -> _Ints:
        """Closes all that `seeds` lead to through nodes that are not closed. Gives that and the seeds."""
        done, front = [], seeds
        while len(front):
            if len(front) >= _WIDE_FRONT:
                done.append(front)
                front = self._step_at_once(front, np.frombuffer(closed, bool))
            else:
                queue = self._some_steps(front.tolist(), closed)
                done.append(queue[:_WIDE_FRONT])
                front = queue[_WIDE_FRONT:]
        return np.concatenate(done or [seeds])

    def _step_at_once(self, front: _Ints, closed: NDArray[np.bool_]) -> _Ints:
        """Closes the open neighbours of all these nodes, and gives each of them once."""
        bounds, ends = np.frombuffer(self._bounds, np.intc), np.frombuffer(self._ends, np.intc)
        stops = bounds[front + 1]
        counts = stops - bounds[front]
        totals = np.cumsum(counts)
        neighbours = ends[np.repeat(stops - totals, counts) + np.arange(totals[-1])]
        opened = np.sort(neighbours[~closed[neighbours]]).astype(np.intp)
        closed[opened] = True
        distinct: _Ints = opened[np.diff(opened, prepend=-1) > 0]
        return distinct

    def _some_steps(self, queue: list[int], closed: bytearray) -> _Ints:
        """Follows the first `_WIDE_FRONT` nodes of the queue, which grows by those that they close."""
        bounds, ends = self._bounds, self._ends
        for node in islice(queue, _WIDE_FRONT):
            for neighbour in ends[bounds[node] : bounds[node + 1]]:
                if not closed[neighbour]:
                    closed[neighbour] = 1
                    queue.append(neighbour)
        return np.fromiter(queue, np.intp, len(queue))


def packed(numbers: _Ints) -> array[int]:
    """Python reads single items of an array much faster than of numpy's."""
    return array("i", numbers.astype(np.intc).tobytes())
