"""Parsing with `text_format`, which is slow but takes any layout."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf import descriptor_pool, text_format

from tb_varhide import limits
from tb_varhide.sources.text.tokens import line_at, words

_LINES_PER_REPORT = 10_000


class TextError(Exception):
    def __init__(self, cause: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.column = column


class _TensorFlowTypes:
    """Resolves the type of an expanded Any: TensorBoard has TensorFlow's messages under its own name."""

    def FindMessageTypeByName(self, name: str) -> Any:
        return descriptor_pool.Default().FindMessageTypeByName(name.replace("tensorflow.", "tensorboard.", 1))


def parse_into(
    message: Any, text: str, *, depth: int, drop_unknown: bool, report: Callable[[int], None]
) -> None:
    """Add the fields in `text` to a message that lies `depth` deep. `report` is given offsets in `text`."""
    _check_nesting(text, limits.MAX_NESTING - depth)
    lines_read = 0

    def lines() -> Iterator[str]:
        nonlocal lines_read
        start = 0
        while start <= len(text):
            end = text.find("\n", start) + 1 or len(text) + 1
            lines_read += 1
            if lines_read % _LINES_PER_REPORT == 0:
                report(start)
            yield text[start : end - 1]
            start = end

    types: Any = _TensorFlowTypes()
    try:
        text_format.ParseLines(lines(), message, descriptor_pool=types, allow_unknown_field=drop_unknown)  # type: ignore[attr-defined]
    except text_format.ParseError as error:
        raise TextError(str(error), error.GetLine() or lines_read, error.GetColumn()) from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:  # it lets these escape
        raise TextError(str(error), lines_read) from None


def _check_nesting(text: str, allowed: int) -> None:
    if text.count("{") + text.count("<") > allowed:
        for _, depth, offset in words(text):
            if depth > allowed:
                cause = f"messages are nested deeper than the limit of {limits.MAX_NESTING}"
                raise TextError(cause, line_at(text, offset))
