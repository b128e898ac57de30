"""Blocks from the prefixes of names, where the flow bears them out.

block3a_conv, block3a_bn, block3b_conv, block3b_bn    become    block3
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tb_varhide.analysis.blocks.parts import Level, Part, group_of
from tb_varhide.model.names import stem

# A word with its number: `block3`, `block_3`, `h.3`.
_WORD = re.compile(r"[^\W\d_]+(?:[_.-]?\d+)?|\d+")
_LETTERED = re.compile(r"\d[a-z](?![^\W_])")
_NEARLY_ALL = 0.8
_NAMED_SHARE = 0.55  # of a block's parts; the others have default names


def named_blocks(level: Level) -> Iterator[Part]:
    parts = [part for part in level.parts if part.kind not in ("input", "output", "variable")]
    names = {place: part.name for place, part in enumerate(parts)}
    found = sorted(_prefixes(names, 0, len(parts)), key=lambda one: one[1])
    named = {place for _, places in found for place in places}
    end = 0
    for prefix, places in found:
        members = parts[places[0] : places[-1] + 1]
        if (
            places[0] < end
            or len(places) < _NAMED_SHARE * len(members)
            or not _is_block(level, members, prefix)
        ):
            continue
        end = places[-1] + 1
        # The sum that closes a residual block often has no name.
        if end < len(parts) and end not in named and _closes(level, parts[end], members):
            members.append(parts[end])
            end += 1
        yield group_of("block", members, prefix)


def common_prefix(names: Sequence[str]) -> str:
    """The whole words with which all the names begin."""
    prefix = ""
    for words in zip(*map(_WORD.finditer, names), strict=False):
        found = {name[: word.end()] for name, word in zip(names, words, strict=True)}
        if len(found) > 1:
            break
        prefix = found.pop()
    return prefix


def _prefixes(names: dict[int, str], start: int, total: int) -> Iterator[tuple[str, list[int]]]:
    """Each shortest prefix that sets some names apart, with their places."""
    by_prefix: dict[str, list[int]] = defaultdict(list)
    for place, name in names.items():
        if word := _WORD.search(name, start):
            by_prefix[name[: word.end()]].append(place)
    for prefix, places in by_prefix.items():
        own = {place: names[place] for place in places}
        if not _is_chosen(prefix, list(own.values())):
            continue
        if places[-1] - places[0] + 1 <= _NEARLY_ALL * total:
            yield prefix, places
        elif len(prefix) < 200:
            yield from _prefixes(own, len(prefix), total)


def _is_chosen(prefix: str, names: list[str]) -> bool:
    """Default names differ only in their numbers, and the `d` of `conv2d` is no block's letter."""
    letters = {name[len(prefix)] for name in names if _LETTERED.match(name, len(prefix) - 1)}
    return len(set(map(stem, names))) > 1 and (not letters or "a" in letters)


def _is_block(level: Level, members: list[Part], prefix: str) -> bool:
    """Most of it is one flow. Modules that share a word without a number are the author's blocks already."""
    inside = set(members)
    fed = sum(not inside.isdisjoint(level.feeders(member)) for member in members)
    is_of_layers = prefix[-1].isdigit() or all(member.is_leaf and not member.is_reused for member in members)
    return 2 * fed >= len(members) and is_of_layers and any(member.has_weights for member in members)


def _closes(level: Level, part: Part, members: list[Part]) -> bool:
    sources = {wire.tail for wire in part.takes}
    known = {wire.tail for member in members for wire in (*member.takes, *member.gives)}
    return (
        not part.has_weights and members[-1] in level.feeders(part) and len(sources) > 1 and sources <= known
    )
