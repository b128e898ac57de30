"""The best pairing of two sequences that keeps their order, in linear time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

_T = TypeVar("_T")

_REACH = 24  # how far from the diagonal a pair is looked for


def align(
    old: Sequence[_T], new: Sequence[_T], score: Callable[[_T, _T], float], is_same: Callable[[_T, _T], bool]
) -> list[tuple[_T, _T]]:
    """The pairs with the highest sum of scores. A score of 0 forbids a pair.

    Of long sequences the ends that are the same pair off first, so a run of any length may be inserted.
    """
    if max(len(old), len(new)) <= _REACH:
        return _within_band(old, new, score)
    shorter, head, tail = min(len(old), len(new)), 0, 0
    while head < shorter and is_same(old[head], new[head]):
        head += 1
    while head + tail < shorter and is_same(old[-1 - tail], new[-1 - tail]):
        tail += 1
    old_end, new_end = len(old) - tail, len(new) - tail
    return [
        *zip(old[:head], new[:head], strict=True),
        *_within_band(old[head:old_end], new[head:new_end], score),
        *zip(old[old_end:], new[new_end:], strict=True),
    ]


def _within_band(
    old: Sequence[_T], new: Sequence[_T], score: Callable[[_T, _T], float]
) -> list[tuple[_T, _T]]:
    """Needleman-Wunsch with free gaps. `best[i][j]` is the sum for `old[:i]` and `new[:j]`."""
    if not (old and new):
        return []
    slope = len(new) / len(old)
    best: list[dict[int, float]] = []
    for i in range(len(old) + 1):
        above, row = best[-1] if best else {}, dict[int, float]()
        first, last = int((i - 1) * slope) - _REACH, int((i + 1) * slope) + _REACH
        for j in range(max(first, 0), min(last, len(new)) + 1):
            paired = above[j - 1] + score(old[i - 1], new[j - 1]) if j - 1 in above else 0
            row[j] = max(paired, above.get(j, 0), row.get(j - 1, 0))
        best.append(row)

    pairs, i, j = [], len(old), len(new)
    while i and j and best[i][j]:
        if best[i][j] == best[i - 1].get(j):
            i -= 1
        elif best[i][j] == best[i].get(j - 1):
            j -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((old[i], new[j]))
    return pairs[::-1]
