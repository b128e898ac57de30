"""Changes as they are told: the same change in many modules is one line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from tb_varhide.report.diff.changes import SIGNS, Aspect, Change, Gap, Kind
from tb_varhide.report.diff.comparison import Comparison
from tb_varhide.wording import counted, listed

_OF_ONE_LAYER: tuple[Aspect, ...] = ("classes", "settings", "shapes")  # one edit often changes all three
_NUMBER_IN_NAME = re.compile(r"(?<=[A-Za-z])_[0-9]+\b|(?<=[A-Za-z_][./])[0-9]+\b")
_WORDS = {
    "flags": "trainable flags",
    "weightless": "layers without weights",
    "verdicts": "training verdicts",
    "weights": "the weights of some layers",
}


@dataclass(frozen=True)
class Line:
    kind: Kind
    where: str
    text: str
    changes: list[Change]

    def __str__(self) -> str:
        return f"{SIGNS[self.kind]} {self.where}: {self.text}"


def lines_of(comparison: Comparison, changes: Iterable[Change]) -> list[Line]:
    by_module: dict[Hashable, list[Change]] = defaultdict(list)
    for number, change in enumerate(changes):
        by_module[(change.old, change.new) if change.aspect in _OF_ONE_LAYER else number].append(change)
    alike: dict[Hashable, list[list[Change]]] = defaultdict(list)
    for some in by_module.values():
        alike[some[0].kind, some[0].aspect, _NUMBER_IN_NAME.sub("", _text(some))].append(some)
    return [_line(comparison, modules) for modules in alike.values()]


def gap_lines(gaps: Iterable[Gap]) -> list[str]:
    by_reason: dict[str, list[str]] = defaultdict(list)
    for gap in gaps:
        by_reason[gap.why].append(gap.what)
    return [f"{in_words(whats)}, since {why}" for why, whats in by_reason.items()]


def in_words(aspects: Iterable[str]) -> str:
    words = [_WORDS.get(aspect, aspect) for aspect in dict.fromkeys(aspects)]
    return listed(words, len(words))


def _line(comparison: Comparison, modules: list[list[Change]]) -> Line:
    changes, first = [change for some in modules for change in some], modules[0][0]
    is_gone = first.kind == "removed"
    side = comparison.old if is_gone else comparison.new
    units = (change.old if is_gone else change.new for change in changes)
    paths = list(dict.fromkeys(unit.path for unit in units if unit))
    text = _text(modules[0])
    if any(_text(some) != text for some in modules):
        text = _NUMBER_IN_NAME.sub(lambda number: "_*" if number[0][0] == "_" else "*", text)
    if (variables := sum(change.variables for change in changes)) > 2 * len(paths):
        text += f" ({counted(variables, 'variable')})"
    return Line(first.kind, listed(side.patterns(paths)), text, changes)


def _text(changes: list[Change]) -> str:
    return "; ".join(change.text for change in changes)
