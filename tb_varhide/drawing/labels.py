"""What is written in the picture, in Graphviz's HTML-like labels. All text goes through `_text`."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Iterable, Iterator

from tb_varhide.drawing import theme
from tb_varhide.view.model import Arrow, Box, Chip, View
from tb_varhide.wording import printable

_TITLE_SIZE = 13
_SMALL_SIZE = 11
_SHARED_MARK = "⇄"
_CHIP_ROW_LETTERS = 36
_FOOTER_LETTERS = 90
_LINE_LETTERS = 120

_CHIP_COLOURS = {  # ink and fill
    "weight": (theme.WEIGHT_INK, theme.WEIGHT_WASH),
    "state": (theme.WEIGHT_INK, theme.PAPER),
    "constant": (theme.MUTED, theme.CONSTANT_WASH),
}


def face(box: Box) -> str:
    """The label, badge, caption and chips of a box, or the header of an open one."""
    align = f'align="{"left" if box.open else "center"}"'
    title = [_cell(_text(box.label, theme.INK, _TITLE_SIZE, bold=theme.is_container(box)), align)]
    if box.badge:
        badge = _text(f" {box.badge} ", theme.PAPER, bold=True)
        title.append(_cell(badge, f'bgcolor="{theme.colours_of(box).badge}"'))
    captions = [box.caption] if box.caption and box.caption != box.label else []
    if box.page is not None and box.page.count > 1:
        captions.append(f"page {box.page.index + 1} of {box.page.count}")
    caption = [_cell(_text(", ".join(captions), theme.MUTED), align)] if captions else []
    return _rows([title, caption, *([_chip(chip) for chip in row] for row in _chip_rows(box.chips))])


def arrow_label(arrow: Arrow) -> str:
    return _text(f"  {arrow.label}  ", theme.VARIABLE if arrow.kind == "variable" else theme.MUTED)


def footer(view: View) -> str:
    """What the picture leaves out, and what its marks mean."""
    hidden = "; ".join(item.text for item in view.hidden)
    paragraphs = [f"Hidden: {hidden}." if hidden else "Nothing is hidden.", " ".join(_legend(view))]
    lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _FOOTER_LETTERS)]
    markup = "".join(f'{_text(line, theme.MUTED)}<br align="left"/>' for line in lines)
    return _rows([[_cell(markup, 'cellpadding="10"')]])


def _legend(view: View) -> list[str]:
    meanings = {
        "Boxes of one colour share weights.": any(box.module is not None for box in view.boxes),
        f"{_SHARED_MARK} marks a shared variable.": any(c.shared for box in view.boxes for c in box.chips),
        "Orange arrows carry variables.": any(arrow.kind == "variable" for arrow in view.arrows),
        "Dotted arrows are control edges.": any(arrow.kind == "control" for arrow in view.arrows),
        "Dashed grey arrows pass hidden ops.": any(a.bridged and a.kind == "data" for a in view.arrows),
    }
    return [meaning for meaning, is_used in meanings.items() if is_used]


def _text(words: str, colour: str, size: int = _SMALL_SIZE, *, bold: bool = False) -> str:
    """Long text is wrapped, as Graphviz refuses a box past a certain width."""
    shown = printable(words) or " "
    lines = (shown[start : start + _LINE_LETTERS] for start in range(0, len(shown), _LINE_LETTERS))
    # Graphviz expands \N, \G and the like even here.
    markup = "<br/>".join(html.escape(line).replace("\\", "\\\\") for line in lines)
    return f'<font point-size="{size}" color="{colour}">{f"<b>{markup}</b>" if bold else markup}</font>'


def _cell(content: str, attributes: str) -> str:
    return f"<td {attributes}>{content}</td>"


def _rows(rows: list[list[str]]) -> str:
    # A table for each row, so that the cells of different rows do not line up in columns.
    opening = '<table border="0" cellspacing="2" cellpadding="0">'
    body = "".join(f"<tr><td>{opening}<tr>{''.join(row)}</tr></table></td></tr>" for row in rows if row)
    return f'<table border="0" cellspacing="0" cellpadding="0">{body}</table>'


def _chip(chip: Chip) -> str:
    ink, fill = _CHIP_COLOURS[chip.kind]
    outline = theme.CHIP_OUTLINE if chip.shared or chip.kind == "state" else fill
    words = f" {_SHARED_MARK} {chip.text} " if chip.shared else f" {chip.text} "
    return _cell(_text(words, ink), f'border="1" color="{outline}" bgcolor="{fill}"')


def _chip_rows(chips: Iterable[Chip]) -> Iterator[list[Chip]]:
    row: list[Chip] = []
    for chip in chips:
        if row and sum(len(other.text) for other in (*row, chip)) > _CHIP_ROW_LETTERS:
            yield row
            row = []
        row.append(chip)
    yield row
