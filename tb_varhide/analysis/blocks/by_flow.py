"""Blocks from the flow. It is cut where one tensor carries everything, and never within a block."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from tb_varhide.analysis.blocks.parts import Level, Part, group_of

_LARGEST_BLOCK = 64  # parts
_STRETCHES = 12


def flow_blocks(level: Level) -> Iterator[Part]:
    """What lies between two cuts, with the norms and activations that follow it."""
    main = _main_flow(level)
    for piece in _pieces(level, main, width=1):
        if len(piece) <= _LARGEST_BLOCK and not _is_most_of(piece, main):
            yield from _block(level, piece)


def narrow_blocks(level: Level) -> Iterator[Part]:
    """For cells that each take the results of the two before them."""
    for piece in _pieces(level, _main_flow(level), width=2):
        yield from _block(level, piece)


def straight_runs(level: Level) -> Iterator[Part]:
    """Where long skips leave no cut, as in a U-Net: the layers from one fork or join to the next."""
    run: list[Part] = []
    for part in _main_flow(level):
        feeders = [feeder for feeder in level.feeders(part) if not feeder.is_aside]
        if not (run and feeders == run[-1:] and level.takers(run[-1]) == [part]):
            yield from _block(level, run, whole=False)
            run = []
        run.append(part)
    yield from _block(level, run, whole=False)


def stages(level: Level) -> Iterator[Part]:
    """Blocks in a row that yield one shape."""
    for shape, pieces in groupby(_pieces(level, _main_flow(level), width=1), lambda piece: piece[-1].shape):
        some = list(pieces)
        if shape and len(some) > 1:
            yield from _block(level, [part for piece in some for part in piece], whole=False)


def stretches(level: Level) -> Iterator[Part]:
    """For what is still too long: equal numbers of whole blocks."""
    pieces = _pieces(level, _main_flow(level), width=1)
    length = math.ceil(len(pieces) / _STRETCHES)
    for start in range(0, len(pieces), length) if length > 1 else ():
        yield from _block(level, [part for piece in pieces[start : start + length] for part in piece])


def _main_flow(level: Level) -> list[Part]:
    return [part for part in level.parts if not part.is_aside and part.kind not in ("output", "variable")]


def _is_most_of(piece: list[Part], main: list[Part]) -> bool:
    return len(piece) > 0.8 * len(main)


def _pieces(level: Level, parts: list[Part], width: int) -> list[list[Part]]:
    """Each layer or branching, with what follows it and keeps its shape; but like ones take in the same."""
    cores: list[list[Part]] = []
    tails: list[list[Part]] = []
    for segment in _segments(level, parts, width):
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


def _segments(level: Level, parts: list[Part], width: int) -> Iterator[list[Part]]:
    """Cut wherever at most `width` parts have results that are still needed."""
    places = {part: place for place, part in enumerate(parts)}
    expiring = [0] * len(parts)
    needed = start = 0
    for place, part in enumerate(parts):
        last = max((places.get(taker, place) for taker in level.takers(part) if taker), default=place)
        needed -= expiring[place]
        if last > place:
            needed += 1
            expiring[last] += 1
        if needed <= width and (last > place or not needed):
            yield parts[start : place + 1]
            start = place + 1


def _block(level: Level, members: list[Part], *, whole: bool = True) -> Iterator[Part]:
    """A named block takes in the few layers around it, such as its residual branch."""
    if not (1 < len(members) < len(level) and any(member.has_weights for member in members)):
        return
    # A module that is called again is never buried among other things.
    if not whole and any(member.is_reused for member in members):
        return
    blocks = [member for member in members if member.kind == "block"]
    if len(blocks) == 1 and blocks[0].name:
        inner = [part for member in members for part in (member.members if member in blocks else [member])]
        yield group_of("block", inner, blocks[0].name)
    else:
        yield group_of("block", members)
