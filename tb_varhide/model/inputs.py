"""The only place that parses or prints an input string."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import repeat

CONTROL = -1  # the port of a control edge

_NAMES_AT_ONCE = 1_000  # they fit the processor's cache


def parse_input(text: str, names: Container[str]) -> tuple[str, int]:
    """The node name and port of `n`, `n:k` or `^n`. `names` settles names that hold a colon."""
    if text in names:
        return text, 0
    if text.startswith("^"):
        return text[1:], CONTROL
    name, colon, port = text.rpartition(":")
    return (name, int(port)) if colon and _is_port(port) else (text, 0)


def without_carets(texts: Iterable[str]) -> Iterator[str]:
    """`^n` gives `n`. Other texts stay as they are."""
    return map(str.removeprefix, texts, repeat("^"))


def parse_body_input(text: str) -> tuple[str, str, int]:
    """The name, output argument and index of a function body's `arg`, `node:out:i` or `^node`."""
    if text.startswith("^"):
        return text[1:], "", CONTROL
    name, *rest = text.split(":")
    index = int(rest.pop()) if rest and _is_port(rest[-1]) else 0
    return name, rest[0] if rest else "", index


def format_input(name: str, port: int) -> str:
    if port == CONTROL:
        return "^" + name
    return f"{name}:{port}" if port else name


def rename_input(text: str, old: str, new: str) -> str:
    """`text`, which names the node `old`, with its spelling of the port kept."""
    return "^" + new if text[0] == "^" else new + text[len(old) :]


def are_plain_names(names: Sequence[str]) -> bool:
    """Whether an input that names one of these nodes can be read in one way only."""
    parts = (names[start : start + _NAMES_AT_ONCE] for start in range(0, len(names), _NAMES_AT_ONCE))
    return all(all(some) and ":" not in (text := "".join(some)) and "^" not in text for some in parts)


def _is_port(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10
