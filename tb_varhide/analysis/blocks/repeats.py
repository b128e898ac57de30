"""What repeats: like blocks in a row, and long series of one name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import partial

from tb_varhide.analysis.blocks.by_flow import block_of
from tb_varhide.analysis.blocks.parts import LAYERS_OF_A_BLOCK, Level, Part, group_of

_SHORTEST_ROW = 3
_LONGEST_PERIOD = 12
_LAYERS_OF_A_NETWORK = 16
_NUMBER = re.compile(r"[_.-]?\d+[a-z]?(?![a-z])")


def family_of(name: str) -> str:
    """`block3a` and `block_12` give `block`."""
    return _NUMBER.sub("", name)


def rows(level: Level, is_wanted: Callable[[Part], bool]) -> Iterator[Part]:
    """Each block of a row has its own weights, or all have the same. A block may be several parts."""
    parts = [part for part in level.parts if part.kind not in ("input", "output", "variable")]
    looks = list(map(_look, parts))
    start = retries = 0
    while start < len(parts):
        blocks = _row_from(level, parts, looks, start)
        period = len(blocks[0]) if blocks else 0
        made = [block_of(some) for some in blocks] if period > 1 else []
        is_faithful = all(map(level.is_faithful, made))
        if not blocks or (not is_faithful and retries < period):
            start, retries = start + 1, retries + bool(blocks)  # the blocks may start one part later
            continue
        if is_faithful and any(map(is_wanted, blocks[0])):
            yield group_of("row", made or [part for (part,) in blocks])
        start, retries = start + period * len(blocks), 0


def series(level: Level, shortest: int) -> Iterator[Part]:
    """Parts of one name. Calls of a shared module make a series only with one another."""
    by_name: dict[Hashable, list[Part]] = defaultdict(list)
    for part in level.parts:
        name = next(part.plain()).name
        by_name[family_of(name), part.kind, part.shared].append(part)
    yield from (group_of("series", some) for some in by_name.values() if len(some) >= shortest)


def _look(part: Part) -> Hashable:
    return part.kind, part.likeness, family_of(part.name), part.shared


def _row_from(level: Level, parts: list[Part], looks: list[Hashable], start: int) -> list[list[Part]]:
    """With the shortest period."""
    pair: list[list[Part]] = []
    for period in range(1, _LONGEST_PERIOD + 1):
        blocks = _row(level, parts, looks, start, period)
        if len(blocks) >= _SHORTEST_ROW:
            return blocks
        if len(blocks) == 2 and not pair and _are_a_row(*map(partial(group_of, "block"), blocks)):
            pair = blocks
    return pair


def _are_a_row(first: Part, second: Part) -> bool:
    """Two are a row only if they are blocks: more than a few layers, and less than a network.

    Self-attention and cross-attention have the same layers, and differ in what they take.
    """
    inputs = {len({wire.tail for wire in block.takes}) for block in (first, second)}
    is_block = LAYERS_OF_A_BLOCK <= first.products <= _LAYERS_OF_A_NETWORK
    return is_block and len(inputs) == 1 and not (first.is_reused or _holds_row(first))


def _holds_row(part: Part) -> bool:
    return part.kind == "row" or any(map(_holds_row, part.members))


def _row(level: Level, parts: list[Part], looks: list[Hashable], start: int, period: int) -> list[list[Part]]:
    blocks = [parts[start : start + period]]
    if looks[start + period : start + period + 1] != [looks[start]] or not any(
        p.has_weights for p in blocks[0]
    ):
        return []
    for low in range(start + period, len(parts) - period + 1, period):
        block = parts[low : low + period]
        if looks[low : low + period] != looks[start : start + period] or not _feeds(level, blocks[-1], block):
            break
        blocks.append(block)
    return blocks


def _feeds(level: Level, before: list[Part], after: list[Part]) -> bool:
    return any(feeder in before for part in after for feeder in level.feeders(part))
