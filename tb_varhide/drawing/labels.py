"""What is written on a box and beside an arrow, as rows of markup."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tb_varhide.drawing import markup
from tb_varhide.drawing.colours import Paint
from tb_varhide.drawing.look import COLOURS, LOOK, Direction, is_part
from tb_varhide.view.model import Arrow, Box, Chip

_TITLE_SIZE = 13
_CHIP_ROW_LETTERS = 34
_SHORT_CHIP_LETTERS = 10

_CHIP_COLOURS = {  # ink, fill, and the outline of a shared one
    "weight": ("weight-ink", "weight-wash", "variable"),
    "state": ("weight-ink", "raised", "variable"),
    "constant": ("muted", "constant", "outline"),
}


def face(box: Box, paint: Paint, direction: Direction) -> list[str]:
    """The rows of a closed box, or of the header of an open one."""
    title = [markup.text(box.label, paint.ink, _TITLE_SIZE, bold=is_part(box) or bool(box.open))]
    if box.badge:
        title.append(_mark(box.badge, COLOURS["paper"], paint.badge, paint.badge))
    if box.frozen:
        ink = COLOURS["frozen-ink"]
        title.append(_mark(_frozen_words(box.frozen), ink, COLOURS["frozen-wash"], ink))
    small = [words for words in (box.caption, box.detail) if words and words != box.label]
    # Top to bottom, height is dear and width is cheap.
    if (
        small
        and direction == "down"
        and not box.open
        and len(joined := " · ".join(small)) <= LOOK["longestJoinedLine"]
    ):
        small = [joined]
    if box.page is not None and box.page.count > 1 and box.repeats is None:
        small.append(f"page {box.page.index + 1} of {box.page.count}")
    rows = [title, *([markup.text(words, paint.small_ink)] for words in small)]
    if box.repeats is not None:
        words = f"{box.repeats:,} blocks, own weights"
        rows.append([_mark(words, COLOURS["ink"], COLOURS["raised"], COLOURS["terminal"])])
    # A lone short constant fits beside the title, and spares a tall graph a line in most of its boxes.
    if [chip.kind for chip in box.chips] == ["constant"] and len(box.chips[0].text) <= _SHORT_CHIP_LETTERS:
        title.append(_chip(box.chips[0]))
    else:
        rows += ([_chip(chip) for chip in row] for row in _chip_rows(box.chips))
    return [markup.row(row) for row in rows if row]


def arrow_label(arrow: Arrow) -> str:
    return markup.row([markup.text(arrow.label, COLOURS.get(arrow.kind, COLOURS["muted"]))])


def _frozen_words(frozen: float) -> str:
    percent = 100 * (1 - frozen)
    share = "<1" if percent < 1 else ">99" if percent > 99 else int(percent + 0.5)
    return "frozen" if frozen == 1 else f"{share}% trains"


def _mark(words: str, ink: str, fill: str, outline: str) -> str:
    return markup.pill(markup.text(words, ink, bold=True), fill, outline)


def _chip(chip: Chip) -> str:
    ink, fill, outline = (COLOURS[name] for name in _CHIP_COLOURS[chip.kind])
    words = f"{LOOK['sharedSign']} {chip.text}" if chip.shared else chip.text
    return markup.pill(
        markup.text(words, ink), fill, outline if chip.shared or chip.kind == "state" else fill
    )


def _chip_rows(chips: Iterable[Chip]) -> Iterator[list[Chip]]:
    row: list[Chip] = []
    for chip in chips:
        if row and sum(len(other.text) for other in (*row, chip)) > _CHIP_ROW_LETTERS:
            yield row
            row = []
        row.append(chip)
    yield row
