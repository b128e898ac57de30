"""Match a query against many names, within a bound on time."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import regex

from tb_varhide import limits
from tb_varhide.errors import VarhideError

_LINES_AT_ONCE = 2_000
_FLAGS = regex.IGNORECASE | regex.MULTILINE
_TENSOR = regex.compile(r"(.+):[0-9]+")
_COUNT = regex.compile(r"\{\s*([0-9]+)")
_NEGATED_SET = regex.compile(r"(?<!\\)\[\^(?![]-])")
# Flags, look-around and anchors, which could tell a block of lines from a single one without matching across.
_SEES_LINES = regex.compile(r"\(\?[^:]|\\[AZzGK]")
# Without groups, sets, counts and escaped signs, every `|` and `.*` stands at the top level.
_FLAT = regex.compile(r"(?:[^][(){}\\]|\\[dw])*")
_GAP = regex.compile(r"\.[*+][?+]?")
# Without repeats and alternatives there is nothing to backtrack to, so the cost is that of reading the names.
_CHOICE = regex.compile(r"[*+?{|]")
_MOST_REPEATS = 10_000


class Texts:
    """Many texts as blocks of lines, so that one call searches thousands. Each is made on first use."""

    def __init__(self, texts: Sequence[str], chosen: Sequence[int] | None = None) -> None:
        self._texts = texts
        self._chosen = range(len(texts)) if chosen is None else chosen
        self._blocks: dict[int, str] = {}

    def __getitem__(self, line: int) -> str:
        return self._texts[self._chosen[line]]

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Each with the place of its first text."""
        for first in range(0, len(self._chosen), _LINES_AT_ONCE):
            if first not in self._blocks:
                lines = list(map(self._texts.__getitem__, self._chosen[first : first + _LINES_AT_ONCE]))
                block = "\n".join(lines)
                is_plain = block.count("\n") < len(lines)
                self._blocks[first] = (
                    block if is_plain else "\n".join(line.replace("\n", " ") for line in lines)
                )
            yield first, self._blocks[first]


class _Way(NamedTuple):
    """One way to match. A block that lacks one of its parts is ruled out far sooner than by the whole."""

    whole: regex.Pattern[str]
    parts: list[regex.Pattern[str]]

    @classmethod
    def of(cls, source: str) -> _Way:
        parts = _GAP.split(source) if _FLAT.fullmatch(source) and _GAP.search(source) else []
        # Taking the rest of the line makes it one match a line.
        return cls(regex.compile(f"(?:{source}).*", _FLAGS), [regex.compile(part, _FLAGS) for part in parts])


class _Allowance:
    """The processor time that matching may take, if it is bounded. Waiting on a busy machine costs none."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._since = seconds, 0.0

    @contextmanager
    def spending(self) -> Iterator[None]:
        self._since = time.thread_time()
        yield
        self._seconds = self.left()

    def left(self) -> float | None:
        if self._seconds is None:
            return None
        if (left := self._seconds - (time.thread_time() - self._since)) <= 0:
            raise TimeoutError
        return left


class Query:
    """A regular expression, and also plain text: names such as `Linear[fc]` hold special characters."""

    def __init__(self, text: str) -> None:
        if len(text) > limits.MAX_PATTERN_LENGTH:
            raise VarhideError(f"the search is longer than {limits.MAX_PATTERN_LENGTH:,} characters")
        tensor = _TENSOR.fullmatch(text)  # `w:0` is how TensorFlow prints the node `w`
        self.name = tensor[1] if tensor else text
        sources = [regex.escape(text), *([regex.escape(self.name) + "$"] if tensor else [])]
        self._singly = None
        self._allowance = _Allowance(None)
        if _is_expression(text):
            if _CHOICE.search(text):
                self._allowance = _Allowance(limits.MAX_SEARCH_SECONDS)
            if _SEES_LINES.search(text):
                self._singly = regex.compile(text, _FLAGS)
            elif _FLAT.fullmatch(text):
                sources += text.split("|")  # the engine skips ahead to one word, but not to one of several
            else:
                sources.append(_NEGATED_SET.sub(r"[^\\n", text))
        self._ways = list(map(_Way.of, dict.fromkeys(sources)))

    def matches(self, texts: Texts) -> Iterator[int]:
        """The places of the texts that match, in order."""
        try:
            for first, block in texts.blocks():
                with self._allowance.spending():
                    lines = self._matching_lines(block)
                yield from (first + line for line in lines)
        except TimeoutError:
            seconds = limits.MAX_SEARCH_SECONDS
            raise VarhideError(f"the search took over {seconds:g} s; try a simpler pattern") from None

    def _matching_lines(self, block: str) -> list[int]:
        found = [self._at_once(way.whole, block) for way in self._ways if self._has_parts(way, block)]
        found += [self._line_by_line(self._singly, block)] if self._singly else []
        return sorted(set().union(*found))

    def _has_parts(self, way: _Way, block: str) -> bool:
        return all(next(self._find(part, block), None) for part in way.parts)

    def _at_once(self, pattern: regex.Pattern[str], block: str) -> list[int]:
        lines, line, counted_to = [], 0, 0
        for match in self._find(pattern, block):
            if "\n" in match[0]:
                return self._line_by_line(pattern, block)
            line += block.count("\n", counted_to, match.start())
            counted_to = match.start()
            lines.append(line)
        return lines

    def _line_by_line(self, pattern: regex.Pattern[str], block: str) -> list[int]:
        return [line for line, text in enumerate(block.split("\n")) if next(self._find(pattern, text), None)]

    def _find(self, pattern: regex.Pattern[str], text: str) -> Iterator[regex.Match[str]]:
        # To give up the interpreter at each match would mean waiting for it again, behind an analysis.
        return pattern.finditer(text, concurrent=False, timeout=self._allowance.left())


def _is_expression(text: str) -> bool:
    # Compiling writes out counted repeats, and has no timeout.
    if math.prod(max(int(number), 1) for number in _COUNT.findall(text)) > _MOST_REPEATS:
        return False
    try:
        regex.compile(text, _FLAGS)
    except (regex.error, RecursionError, ValueError, KeyError):
        return False
    return True
