"""Small pieces of English that the summaries, the report and the tab share."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

_STAND_INS = {"├": "|", "└": "`", "│": "|", "─": "-", "…": "..."}


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def abbreviated(number: int) -> str:
    """23,587,712 gives 23.6M."""
    for size, unit in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{unit}" if number < size * 999.5 else f"{number // size:,}{unit}"
    return str(number)


def byte_size(count: int) -> str:
    """1,536,000 gives 1.54 MB."""
    for size, unit in ((10**12, "TB"), (10**9, "GB"), (10**6, "MB"), (10**3, "kB")):
        if count >= size * 0.9995:
            return f"{count / size:.3g} {unit}" if count < size * 999.5 else f"{count // size:,} {unit}"
    return f"{count} B"


def percentage(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def flops_text(count: int) -> str:
    """7,710,000,000 gives 7.71 GFLOPs."""
    return byte_size(count).removesuffix("B") + "FLOPs"


def listed(names: Sequence[str], most: int = 3) -> str:
    if len(names) > most + 1:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)


def near_matches(name: str, names: Sequence[str]) -> str:
    """A hint to append to a message about an unknown name; empty if nothing is near."""
    near = [known for known in names if known.endswith("/" + name)][:3]
    near = near or difflib.get_close_matches(name, names[:20_000], 3)
    return f"; did you mean {' or '.join(map(repr, near))}?" if near else ""


def printable(text: str) -> str:
    """A graph's names may hold control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def encodable(text: str, encoding: str) -> str:
    """For a stream that lacks some characters, as a redirected one on Windows does.

    Our own marks get plain stand-ins, and any other character its escape.
    """
    plain = {
        ord(mark): stand_in for mark, stand_in in _STAND_INS.items() if not mark.encode(encoding, "ignore")
    }
    return text.translate(plain).encode(encoding, "backslashreplace").decode(encoding)
