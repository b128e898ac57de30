"""What changed between two models. docs/differences.md describes it.

sides -> pairing -> comparison (layers, variables, sharing, wiring) -> lines
"""

from __future__ import annotations

import sys
from typing import Any

from tb_varhide.collector import paused_collector
from tb_varhide.report import Report, contents_of
from tb_varhide.report.diff.changes import BASIC
from tb_varhide.report.diff.comparison import Comparison
from tb_varhide.report.diff.lines import Line, gap_lines, lines_of
from tb_varhide.wording import encodable, printable


class Differences:
    """What `tb_varhide.diff` gives. It is false if none was found, and prints a line for each."""

    def __init__(self, comparison: Comparison, *, everything: bool = True) -> None:
        self._comparison = comparison
        self._lines = lines_of(comparison, (c for c in comparison.changes if everything or c.aspect in BASIC))

    def __bool__(self) -> bool:
        return bool(self._lines)

    def __repr__(self) -> str:
        gaps = [f"Not compared: {line}." for line in gap_lines(self._comparison.gaps)]
        lines = list(map(str, self._lines)) or [f"No differences{' in what was compared' if gaps else ''}."]
        text = "\n".join(map(printable, lines + gaps))
        return encodable(text, getattr(sys.stdout, "encoding", None) or "utf-8")

    def to_json(self) -> dict[str, Any]:
        return {
            "changes": list(map(_line_json, self._lines)),
            "not_compared": [{"what": gap.what, "reason": gap.why} for gap in self._comparison.gaps],
        }


def compare(old: Report, new: Report) -> Comparison:
    with paused_collector():
        return Comparison(contents_of(old), contents_of(new))


def comparison_of(differences: Differences) -> Comparison:
    """Functions, so that what users hold has no more public names than it documents."""
    return differences._comparison


def lines_in(differences: Differences) -> list[Line]:
    return differences._lines


def _line_json(line: Line) -> dict[str, Any]:
    units = dict.fromkeys((change.old, change.new) for change in line.changes)
    return {
        "kind": line.kind,
        "aspects": list(dict.fromkeys(change.aspect for change in line.changes)),
        "where": line.where,
        "text": line.text,
        "modules": [{"old": old and old.path, "new": new and new.path} for old, new in units],
    }
