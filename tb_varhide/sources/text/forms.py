"""Most nodes differ from an earlier one only in their strings, and then their bytes do too.

    node { name: "add" op: "AddV2" }    ->    0A 0C 0A 03 %s 12 05 %s
    node { name: "mul" op: "Floor" }          the same form, with other strings filled in

A form holds the lengths, so it fits the texts that have the same layout and strings of the same lengths.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import groupby

from tb_varhide.sources.text.blocks import NotPrinted

_LONGEST_TEXT = 4_000
_MOST_SHAPES = 20_000
_WORTH_A_FORM = 8  # texts of one shape: making their form takes about as long as translating so many

_Shape = tuple[bytes | int, ...]  # what lies between the strings, and their lengths


class Forms:
    def __init__(self, translate: Callable[[str], bytes]) -> None:
        """`translate` must put each string into its result once and in order, or raise NotPrinted."""
        self._translate = translate
        self._seen: Counter[_Shape] = Counter()
        self._forms: dict[_Shape, bytes] = {}

    def fill(self, text: str) -> bytes | None:
        """The text's bytes, if it fits a form."""
        if len(text) > _LONGEST_TEXT or "\\" in text or not text.isascii():
            return None
        parts = text.encode().split(b'"')
        strings = tuple(parts[1::2])
        shape: _Shape = (b'"'.join(parts[::2]), *map(len, strings))
        if (form := self._forms.get(shape)) and b"\n" not in b"".join(strings):
            return form % strings
        if len(self._seen) < _MOST_SHAPES or shape in self._seen:
            self._seen[shape] += 1
            if self._seen[shape] == _WORTH_A_FORM and all(strings):
                self._forms[shape] = self._form(text.split('"'))
        return None

    def _form(self, parts: list[str]) -> bytes:
        """The strings lie where two translations differ. Empty if the text is not as a printer writes it."""
        try:
            first, second = (self._translate(_with_filler(parts, letter)) for letter in "ab")
        except NotPrinted:
            return b""
        runs = groupby(zip(first, second, strict=True), lambda pair: pair[0] == pair[1])
        return b"".join(
            bytes(byte for byte, _ in run).replace(b"%", b"%%") if is_fixed else b"%s"
            for is_fixed, run in runs
        )


def _with_filler(parts: list[str], letter: str) -> str:
    return '"'.join(letter * len(part) if number % 2 else part for number, part in enumerate(parts))
