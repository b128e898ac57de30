"""Match a query against many names, within a bound on time."""

from __future__ import annotations

import math
import time
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import groupby, islice

import regex

from tb_varhide import limits
from tb_varhide.errors import VarhideError

_LINES_AT_ONCE = 2_000
_FLAGS = regex.IGNORECASE | regex.MULTILINE
_TENSOR = regex.compile(r"(.+):[0-9]+")
_COUNT = regex.compile(r"\{\s*([0-9]+)")
_NEGATED_SET = regex.compile(r"(?<!\\)\[\^(?![]-])")
# What else could match or see a line's end, and so tell a block of lines from a single one.
_SEES_LINES = regex.compile(r"\[\^[]-]|\\\[\^|\[:|\(\?[^:]|\\[^dwSbB\W]|\n")
_MOST_REPEATS = 10_000


class Texts:
    """Many texts as blocks of lines, so that one call searches thousands."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.blocks: list[str] = []
        remaining = iter(texts)
        while lines := list(islice(remaining, _LINES_AT_ONCE)):
            block = "\n".join(lines)
            if block.count("\n") >= len(lines):
                block = "\n".join(line.replace("\n", " ") for line in lines)
            self.blocks.append(block)


class Query:
    """A regular expression, and also plain text: names such as `Linear[fc]` hold special characters."""

    def __init__(self, text: str) -> None:
        if len(text) > limits.MAX_PATTERN_LENGTH:
            raise VarhideError(f"the search is longer than {limits.MAX_PATTERN_LENGTH:,} characters")
        self._deadline = time.thread_time() + limits.MAX_SEARCH_SECONDS
        tensor = _TENSOR.fullmatch(text)  # `w:0` is how TensorFlow prints the node `w`
        self.name = tensor[1] if tensor else text
        sources = {regex.escape(text.replace("\n", " ")): False}
        if tensor:
            sources[regex.escape(self.name) + "$"] = False
        if _is_expression(text):
            sees_lines = bool(_SEES_LINES.search(text))
            sources.setdefault(text if sees_lines else _NEGATED_SET.sub(r"[^\\n", text), sees_lines)
        self._patterns = [(regex.compile(source, _FLAGS), by_line) for source, by_line in sources.items()]

    def matches(self, texts: Texts) -> Iterator[int]:
        """The places of the texts that match, in order."""
        try:
            for number, block in enumerate(texts.blocks):
                found = (
                    self._line_by_line(pattern, block) if by_line else self._at_once(pattern, block)
                    for pattern, by_line in self._patterns
                )
                yield from (number * _LINES_AT_ONCE + line for line, _ in groupby(merge(*found)))
        except TimeoutError:
            seconds = limits.MAX_SEARCH_SECONDS
            raise VarhideError(f"the search took over {seconds:g} s; try a simpler pattern") from None

    def _at_once(self, pattern: regex.Pattern[str], block: str) -> Iterator[int]:
        line = start = 0
        while match := self._search(pattern, block, start):
            line += block.count("\n", start, match.start())
            yield line
            line, start = line + 1, block.find("\n", match.start()) + 1
            if start == 0:
                return

    def _line_by_line(self, pattern: regex.Pattern[str], block: str) -> Iterator[int]:
        for line, text in enumerate(block.split("\n")):
            if self._search(pattern, text, 0):
                yield line

    def _search(self, pattern: regex.Pattern[str], text: str, start: int) -> regex.Match[str] | None:
        if (left := self._deadline - time.thread_time()) <= 0:
            raise TimeoutError
        # To give up the interpreter at each call would mean waiting for it again, behind an analysis.
        return pattern.search(text, start, concurrent=False, timeout=left)


def _is_expression(text: str) -> bool:
    # Compiling writes out counted repeats, and has no timeout.
    if math.prod(max(int(number), 1) for number in _COUNT.findall(text)) > _MOST_REPEATS:
        return False
    try:
        regex.compile(text, _FLAGS)
    except (regex.error, RecursionError, ValueError, KeyError):
        return False
    return True
