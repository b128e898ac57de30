"""The report as the tab's Sharing panel lists it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from tb_varhide.model.modules import Module
from tb_varhide.model.names import leaf
from tb_varhide.model.variables import Variable
from tb_varhide.report.contents import Contents
from tb_varhide.report.highlights import finding_key, line_key
from tb_varhide.report.phrases import (
    DOES_NOT_TRAIN,
    blind_spot_text,
    borrowing_text,
    following_text,
    is_left_out,
    module_note,
    sharing_note,
    summary,
    variable_rows,
)
from tb_varhide.report.what_trains import what_trains
from tb_varhide.wording import counted

_MOST_BORROWINGS = 8
_MOST_LINES = 12


def sharing_panel(contents: Contents) -> dict[str, Any]:
    root = contents.structure.root
    borrowed = [borrowing_text(borrowing) + "." for borrowing in contents.borrowings_in(root)]
    followed = [following_text(following) + "." for following in contents.followings_in(root)]
    if len(borrowed) > _MOST_BORROWINGS:
        borrowed[_MOST_BORROWINGS:] = [f"And {counted(len(borrowed) - _MOST_BORROWINGS, 'more borrowing')}."]
    opening = what_trains(contents.structure, root)
    lines = [{"key": line_key(line), "text": line.text} for line in opening.lines[:_MOST_LINES]]
    more = [f"And {len(opening.lines) - len(lines):,} more."] if len(lines) < len(opening.lines) else []
    return {
        "training": {"title": opening.title, "lines": lines, "notes": more + opening.notes},
        "summary": summary(contents, root) + borrowed + followed[:_MOST_BORROWINGS],
        "blindSpots": list(map(blind_spot_text, contents.blind_spots_in(root))),
        "findings": [
            {"key": finding_key(finding), "title": finding.message, "evidence": finding.evidence}
            for finding in contents.findings_in(root)
        ],
        "rows": list(_rows(contents)),
    }


def _rows(contents: Contents) -> Iterator[dict[str, Any]]:
    structure, usage = contents.structure, contents.analysis.usage
    borrowers: dict[Module | Variable, dict[str, None]] = defaultdict(dict)
    for borrowing in contents.borrowings_in(structure.root):
        for part in (borrowing.variable, structure.owner_of[borrowing.variable]):
            borrowers[part][borrowing.borrower] = None

    def row(
        part: Module | Variable, depth: int, name: str, label: str, note: str, shared: bool
    ) -> dict[str, Any]:
        kind = "module" if isinstance(part, Module) else "variable"
        key = structure.key_of(part)
        return {
            "key": key,
            "kind": kind,
            "depth": depth,
            "name": name,
            "label": label,
            "note": note.replace(f", {DOES_NOT_TRAIN}", ""),  # a tag says so
            "shared": shared,
            "leftOut": is_left_out(structure, part),
            "borrowers": list(borrowers.get(part, ())),
        }

    for owner in structure.root.with_inner():
        depth = owner.path.count("/") if owner.path else -1
        if owner.path:
            shares = owner.calls > 1 or owner.path in structure.borrowed_by
            yield row(owner, depth, owner.path, leaf(owner.path), module_note(contents, owner), shares)
        for variable, label, note in variable_rows(contents, owner):
            yield row(variable, depth + 1, variable.name, label, note, usage[variable].shared)
    # A borrower with no variables is no module, unless a live model says so.
    for path, variables in structure.borrowed_by.items():
        if path and path not in structure.modules:
            yield row(Module(path), 0, path, path, sharing_note(variables), shared=True)
