"""The levels of a U-Net: skips that lie one within another, each over a coarser part of the flow."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from tb_varhide.analysis.blocks.by_flow import block_of, main_flow
from tb_varhide.analysis.blocks.parts import Level, Part

_FEWEST_SKIPS = 2  # one alone is a residual connection
_MOST_PARTS = 2_000  # finding the skips is quadratic


def levels(level: Level) -> Iterator[Part]:
    """`down 1`, `down 2`, `bottleneck`, `up 2`, `up 1`. Each starts with the layer that changes the size."""
    main = main_flow(level)
    sizes = list(map(_resolution, main))
    skips = _nested_skips(level, main, sizes) if len(main) <= _MOST_PARTS else []
    if len(skips) < _FEWEST_SKIPS:
        return
    cuts = [0, *(source + 1 for source, _ in skips)]
    for source, join in reversed(skips):
        coarsest = min(filter(None, sizes[source:join]))
        start = join
        while start - 1 > cuts[-1] and sizes[start - 1] == sizes[join] > coarsest:
            start -= 1
        cuts.append(start)
    # The last level is as long as the one before it, which leaves the head a box of its own.
    cuts.append(min(2 * cuts[-1] - cuts[-2], len(main)))
    numbers = range(1, len(skips) + 1)
    names = [*(f"down {n}" for n in numbers), "bottleneck", *(f"up {n}" for n in reversed(numbers))]
    for name, (start, end) in zip(names, pairwise(cuts), strict=True):
        members = main[start:end]
        if len(members) > 1 and not any(m.holds_calls or (m.members and m.name) for m in members):
            yield block_of(members, name)


def _nested_skips(level: Level, main: list[Part], sizes: list[int]) -> list[tuple[int, int]]:
    """The places of each one's two ends, the outermost first. Of several at one size, the last counts."""
    places = {part: place for place, part in enumerate(main)}
    by_size: dict[int, tuple[int, int]] = {}
    for source, part in enumerate(main):
        for join in (places[taker] for taker in level.takers(part) if taker in places):
            # A squeeze to a single pixel makes a gate, and no level.
            between = (size for size in sizes[source + 1 : join] if size > 1)
            if min(between, default=sizes[source]) < min(sizes[source], sizes[join]):
                by_size[sizes[source]] = source, join
    skips = [by_size[size] for size in sorted(by_size, reverse=True)]
    return skips if all(a < c and d < b for (a, b), (c, d) in pairwise(skips)) else []


def _resolution(part: Part) -> int:
    """Axis 2 of an image is a side, whether the channels come first or last. 0: unknown."""
    return max(part.shape[2], 0) if part.shape and len(part.shape) > 3 else 0
