"""Blocks from the flow. It is cut where one tensor carries everything, and never within a block."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

from tb_varhide.analysis.blocks.parts import Level, Part, group_of

_LARGEST_BLOCK = 80  # parts
_LONGEST_RUN = 16
_STRETCHES = 12
_NEARLY_ALL = 0.8


def flow_blocks(level: Level) -> Iterator[Part]:
    """What lies between two cuts. A named block takes in the few layers around it, such as its shortcut."""
    main = main_flow(level)
    for piece in _pieces(level, main):
        if len(piece) <= min(_LARGEST_BLOCK, len(main) / 2) and _can_be_block(piece, main):
            names = [part.name for part in piece if part.kind == "block"]
            yield block_of(piece, names[0]) if len(names) == 1 else block_of(piece)


def cells(level: Level) -> Iterator[Part]:
    """Where each cell takes the results of two before it: what leads to a join of many branches."""
    main = main_flow(level)
    places = {part: place for place, part in enumerate(main)}
    joins: dict[Part, Part] = {}
    for part in reversed(main):
        if len([feeder for feeder in level.feeders(part) if not feeder.is_aside]) > 2:
            joins[part] = part
        elif ahead := [joins[taker] for taker in level.takers(part) if taker in joins]:
            joins[part] = min(ahead, key=places.__getitem__)
    by_join: dict[Part, list[Part]] = defaultdict(list)
    for part in filter(joins.__contains__, main):
        by_join[joins[part]].append(part)
    return _blocks((cell for cell in by_join.values() if len(cell) <= _LARGEST_BLOCK), main)


def straight_runs(level: Level) -> Iterator[Part]:
    """Where long skips leave no cut, as in a U-Net: the layers from one fork or join to the next."""
    main, runs = main_flow(level), list[list[Part]]()
    for part in main:
        feeders = [feeder for feeder in level.feeders(part) if not feeder.is_aside]
        if not (runs and feeders == runs[-1][-1:] and level.takers(feeders[0]) == [part]):
            runs.append([])
        runs[-1].append(part)
    short = (run for run in runs if sum(len(list(part.plain())) for part in run) <= _LONGEST_RUN)
    return _blocks((run for run in short if not any(part.members and part.name for part in run)), main)


def stages(level: Level) -> Iterator[Part]:
    """Blocks in a row that yield one shape."""
    main = main_flow(level)
    for shape, pieces in groupby(_pieces(level, main), lambda piece: piece[-1].shape):
        members = [part for piece in pieces for part in piece]
        if shape and _can_be_block(members, main) and not any(part.shared for part in members):
            yield group_of("block", members)


def stretches(level: Level) -> Iterator[Part]:
    """For what is still too long: equal numbers of whole blocks."""
    main = main_flow(level)
    pieces = _pieces(level, main)
    length = math.ceil(len(pieces) / _STRETCHES)
    for is_reused, group in groupby(pieces, lambda piece: any(part.is_reused for part in piece)):
        some = [] if is_reused or length < 2 else list(group)
        for start in range(0, len(some), length):
            members = [part for piece in some[start : start + length] for part in piece]
            if _can_be_block(members, main):
                yield group_of("block", members)


def block_of(parts: list[Part], name: str = "") -> Part:
    """One block, in which those that have no name, or this one, are dissolved."""
    inner = (part.members if part.kind == "block" and part.name in ("", name) else [part] for part in parts)
    return group_of("block", [part for some in inner for part in some], name)


def _blocks(candidates: Iterable[list[Part]], main: list[Part]) -> Iterator[Part]:
    return (block_of(members) for members in candidates if _can_be_block(members, main))


def _can_be_block(members: list[Part], main: list[Part]) -> bool:
    """A module that holds several calls is never buried among other things."""
    is_small = 1 < len(members) <= _NEARLY_ALL * len(main)
    return is_small and any(m.has_weights for m in members) and not any(m.holds_calls for m in members)


def main_flow(level: Level) -> list[Part]:
    return [part for part in level.parts if not part.is_aside and part.kind not in ("output", "variable")]


def _pieces(level: Level, parts: list[Part]) -> list[list[Part]]:
    """Each layer or branching, with what follows it and keeps its shape; but like ones take in the same."""
    cores: list[list[Part]] = []
    tails: list[list[Part]] = []
    for segment in _segments(level, parts):
        last = (tails[-1] or cores[-1])[-1] if cores else None
        follows = last in level.feeders(segment[0]) and not any(part.products for part in segment)
        if last and follows and (last.shape == segment[-1].shape or not (last.shape and segment[-1].shape)):
            tails[-1] += segment
        else:
            cores.append(segment)
            tails.append([])
    likenesses = [sum(part.likeness for part in core) for core in cores]
    lengths: dict[int, Counter[int]] = defaultdict(Counter)
    for likeness, tail in zip(likenesses, tails, strict=True):
        lengths[likeness][len(tail)] += 1
    pieces = []
    for likeness, core, tail in zip(likenesses, cores, tails, strict=True):
        ((usual, _),) = lengths[likeness].most_common(1)
        pieces += [core + tail[:usual], *([part] for part in tail[usual:])]
    return pieces


def _segments(level: Level, parts: list[Part]) -> Iterator[list[Part]]:
    """Cut after each part whose result is the only one that is still needed."""
    places = {part: place for place, part in enumerate(parts)}
    expiring = [0] * len(parts)
    needed = start = 0
    # An input counts only where it skips the first block. One that a loss takes too would allow no cut.
    for source in level.feeders(parts[0]) if parts else ():
        skips = (places.get(taker, 0) for taker in level.takers(source) if taker and not taker.products)
        if last := max((place for place in skips if place < _LONGEST_RUN), default=0):
            needed += 1
            expiring[last] += 1
    for place, part in enumerate(parts):
        last = max((places.get(taker, place) for taker in level.takers(part) if taker), default=place)
        needed -= expiring[place]
        if last > place:
            needed += 1
            expiring[last] += 1
        if needed == (last > place):
            yield parts[start : place + 1]
            start = place + 1
