"""The bracket structure of text, found without parsing it."""

from __future__ import annotations

import re
from collections.abc import Iterator

_TOKEN = re.compile(r"""[{}<>"'#]|[A-Za-z_]\w*""")
_QUOTE_OR_ESCAPE = {quote: re.compile(rf"[{quote}\n]|\\.") for quote in "\"'"}


def words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word or opening bracket outside strings and comments, with its depth and its offset."""
    at = depth = 0
    while match := _TOKEN.search(text, at):
        token, at = match[0], match.end()
        if token == "#":
            at = text.find("\n", at) + 1 or len(text)
        elif token in _QUOTE_OR_ESCAPE:
            stops = _QUOTE_OR_ESCAPE[token].finditer(text, at)
            at = next((stop.end() for stop in stops if len(stop[0]) == 1), len(text))
        elif token in "}>":
            depth -= 1
        else:
            depth += token in "{<"
            yield token, depth, match.start()


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
