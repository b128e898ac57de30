"""What a picture's colours and signs mean, and what it leaves out."""

from __future__ import annotations

import textwrap

from tb_varhide.drawing import markup
from tb_varhide.drawing.colours import Colouring
from tb_varhide.drawing.look import COLOURS, LOOK
from tb_varhide.view.model import View

_MOST_COLOURS = 10
_LINE_LETTERS = 64
_SIZE = 10


def footer(view: View, colouring: Colouring) -> list[str]:
    """Rows of markup."""
    meaning = {"module": "Shared weights: ", "optimizer": "Updated by "}.get(colouring.colour_by, "")
    swatches = [
        markup.row([markup.pill(_text(" "), paint.fill, paint.outline), _text(meaning + name)])
        for paint, name in colouring.legend[:_MOST_COLOURS]
    ]
    more = len(colouring.legend) - _MOST_COLOURS
    hidden = "; ".join(item.text for item in view.hidden)
    paragraphs = [
        f"And {more:,} more colours." if more > 0 else "",
        " ".join(_signs(view)),
        f"Hidden: {hidden}." if hidden else "Nothing is hidden.",
    ]
    lines = (line for paragraph in paragraphs for line in textwrap.wrap(paragraph, _LINE_LETTERS))
    return swatches + [markup.row([_text(line)]) for line in lines]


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
