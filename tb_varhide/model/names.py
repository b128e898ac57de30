"""TensorFlow's uniquifying suffixes, and the one owner of fresh names."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

_SUFFIX = re.compile(r"(.+)_([0-9]{1,9})", re.DOTALL)
_SUFFIXES = re.compile(r"(?<=.)(?:_[0-9]+){1,8}$")


def split_suffix(name: str) -> tuple[str, int | None]:
    """`dense_1_2` gives (`dense_1`, 2), and `dense` gives (`dense`, None)."""
    match = _SUFFIX.fullmatch(name)
    return (match[1], int(match[2])) if match else (name, None)


def stem(name: str) -> str:
    """`dense_1_2` gives `dense`."""
    return _SUFFIXES.sub("", name) if name[-1:].isdigit() else name


def bare_op(op: str) -> str:
    """`aten::linear` gives `linear`."""
    return op.rpartition("::")[2]


def has_default_name(name: str, op: str) -> bool:
    """Whether the name only repeats the op type, as `add_3` does `AddV2`."""
    own, kind = (text.lower().replace("_", "") for text in (stem(leaf(name)), op))
    return own in kind or kind in own


def leaf(path: str) -> str:
    return path.rpartition("/")[2]


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def outwards(path: str) -> list[str]:
    """The path and those around it, down to the empty one."""
    paths = [path]
    while paths[-1]:
        paths.append(parent(paths[-1]))
    return paths


def is_within(path: str, scope: str) -> bool:
    return not scope or path == scope or path.startswith(scope + "/")


def join(scope: str, name: str) -> str:
    return f"{scope}/{name}" if scope else name


def large_table() -> dict[str, int]:
    """An empty dict for very many names.

    One that has only ever had text for keys stores no hashes, and so fetches a key from memory at each probe.
    """
    table: dict[Any, int] = {None: 0}
    del table[None]
    return table


def may_repeat(names: Iterable[str]) -> bool:
    """False if all differ. Sorting their hashes takes half the time of making a set."""
    hashes = np.sort(np.fromiter(map(hash, names), np.intp))
    return bool((hashes[1:] == hashes[:-1]).any())


class FreshNames:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)
        self._last_suffix: dict[str, int] = {}

    def claim_all(self, wanted: list[str]) -> list[str]:
        """Names that are free stay as they are, even if an earlier one must take a suffix."""
        order = sorted(range(len(wanted)), key=lambda place: wanted[place] in self._taken)
        claimed = {place: self._claim(wanted[place]) for place in order}
        return [claimed[place] for place in range(len(wanted))]

    def _claim(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            suffix = self._last_suffix[wanted] = self._last_suffix.get(wanted, 0) + 1
            name = f"{wanted}_{suffix}"
        self._taken.add(name)
        return name
