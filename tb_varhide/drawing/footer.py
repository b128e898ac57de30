"""What a picture's colours and signs mean, what it leaves out, and what else a reader should know."""

from __future__ import annotations

import textwrap

from tb_varhide.drawing import markup
from tb_varhide.drawing.colours import Colouring
from tb_varhide.drawing.look import COLOURS, LOOK
from tb_varhide.view.model import View
from tb_varhide.wording import counted

_MOST_COLOURS = 10
_MOST_NOTES = 3
_LINE_LETTERS = 64
_SWATCH_LETTERS = 5
_SIZE = 10
_MEANINGS = {"module": "Shared weights:", "optimizer": "Updated by:"}


def footer(view: View, colouring: Colouring) -> list[str]:
    """Rows of markup."""
    more = len(colouring.legend) - _MOST_COLOURS
    hidden = "; ".join(item.text for item in view.hidden)
    paragraphs = [
        f"And {counted(more, 'more colour')}." if more > 0 else "",
        " ".join(_signs(view)),
        " ".join(f"{note.rstrip('.')}." for note in view.notes[:_MOST_NOTES]),
        f"And {counted(len(view.notes) - _MOST_NOTES, 'more note')}." * (len(view.notes) > _MOST_NOTES),
        f"Hidden: {hidden}." if hidden else "Nothing is hidden.",
    ]
    lines = (line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _LINE_LETTERS))
    return _swatches(colouring) + [markup.row([_text(line)]) for line in lines]


def _swatches(colouring: Colouring) -> list[str]:
    meaning = _MEANINGS.get(colouring.colour_by, "")
    rows, letters = [[_text(meaning)] * bool(meaning)], len(meaning)
    for paint, name in colouring.legend[:_MOST_COLOURS]:
        if letters + len(name) > _LINE_LETTERS:
            rows, letters = [*rows, []], 0
        rows[-1] += [markup.pill(_text(" "), paint.fill, paint.outline), _text(name)]
        letters += len(name) + _SWATCH_LETTERS
    return [markup.row(row) for row in rows if row and colouring.legend]


def _signs(view: View) -> list[str]:
    shared = dict.fromkeys(chip.kind for box in view.boxes for chip in box.chips if chip.shared)
    kinds = {arrow.kind for arrow in view.arrows}
    meanings = {
        f"{LOOK['sharedSign']} marks a shared {' or '.join(shared)}.": bool(shared),
        "Orange arrows carry variables.": "variable" in kinds,
        "Violet arrows lead from weights to their copy.": "copy" in kinds,
        "Dotted arrows are control edges.": "control" in kinds,
        "Dashed grey arrows pass hidden ops.": any(a.bridged and a.kind == "data" for a in view.arrows),
    }
    return [meaning for meaning, is_used in meanings.items() if is_used]


def _text(words: str) -> str:
    return markup.text(words, COLOURS["muted"], _SIZE)
