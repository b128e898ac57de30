"""Graphviz's HTML-like labels. All writing goes through `text`, so a name is never anything but text."""

from __future__ import annotations

import html
from collections.abc import Iterable, Mapping

from tb_varhide.wording import printable

SMALL_SIZE = 11
ROW_GAP = 3

_PLAIN = 'border="0" cellspacing="0" cellpadding="0"'
_LINE_LETTERS = 120
# Graphviz expands \N, \G and the like even here, and its parser holds a "]" back as if CDATA were ending.
_ESCAPES = str.maketrans({"\\": "\\\\", "]": "&#93;"})


def text(words: str, colour: str, size: int = SMALL_SIZE, *, bold: bool = False) -> str:
    """Long text is wrapped, as Graphviz refuses a box past a certain width."""
    shown = printable(words) or " "
    lines = (shown[start : start + _LINE_LETTERS] for start in range(0, len(shown), _LINE_LETTERS))
    markup = "<br/>".join(html.escape(line).translate(_ESCAPES) for line in lines)
    return f'<font point-size="{size}" color="{colour}">{f"<b>{markup}</b>" if bold else markup}</font>'


def pill(content: str, fill: str, outline: str) -> str:
    look = (
        f'style="rounded" bgcolor="{fill}" color="{outline}" cellborder="0" cellspacing="0" cellpadding="1"'
    )
    margin = '<td width="4"></td>'
    return f"<table {look}><tr>{margin}<td>{content}</td>{margin}</tr></table>"


def row(contents: Iterable[str]) -> str:
    cells = '<td width="5"></td>'.join(f"<td>{content}</td>" for content in contents)
    return f"<table {_PLAIN}><tr>{cells}</tr></table>"


def column(rows: list[str], align: str, sizes: Mapping[str, complex] | None = None) -> str:
    """Graphviz stretches each row to the widest. Given the rows' sizes, empty cells take up the slack."""
    widest = max(sizes[content].real for content in rows) if sizes else 0

    def cell(content: str) -> str:
        slack = int(widest - sizes[content].real) if sizes else 0
        before = slack // 2 if align == "center" else 0
        left, right = (f'<td width="{width}"></td>' * bool(width) for width in (before, slack - before))
        padded = f"<table {_PLAIN}><tr>{left}<td>{content}</td>{right}</tr></table>" if slack else content
        return f"<tr><td>{padded}</td></tr>"

    return f'<table border="0" cellspacing="{ROW_GAP}" cellpadding="0">{"".join(map(cell, rows))}</table>'


def column_size(rows: list[str], sizes: Mapping[str, complex]) -> complex:
    width = max(sizes[content].real for content in rows) + 2 * ROW_GAP
    return complex(width, sum(sizes[content].imag + ROW_GAP for content in rows) + ROW_GAP)
