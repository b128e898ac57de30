"""The report as a tree for a terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tb_varhide.analysis.blocks.outline import Block
from tb_varhide.model.modules import Module
from tb_varhide.model.names import leaf
from tb_varhide.report.contents import Contents
from tb_varhide.report.costs import cost_table
from tb_varhide.report.findings.finding import Finding
from tb_varhide.report.phrases import (
    blind_spot_text,
    block_note,
    borrowing_text,
    findings_title,
    following_text,
    module_note,
    summary,
    times,
    variable_rows,
)
from tb_varhide.report.what_trains import what_trains
from tb_varhide.wording import counted, listed

_MOST_LINES = 28
_MOST_LISTED = 5


@dataclass
class _Row:
    label: str
    note: str
    children: list[_Row] = field(default_factory=list)


@dataclass(frozen=True)
class _Detail:
    variables: bool
    siblings: float  # more like modules than this become one row
    depth: float
    blocks: bool = False  # they become the picture's blocks instead


_ALL = float("inf")
# From the fullest to the briefest. The first that fits the screen is printed.
_DETAILS = [
    _Detail(True, _ALL, _ALL),
    _Detail(False, _ALL, _ALL),
    *(_Detail(False, 8, depth, blocks) for depth in (_ALL, 3, 2) for blocks in (True, False)),
    *(_Detail(False, 2, depth) for depth in (2, 1)),
]


def report_text(contents: Contents, top: Module, *, everything: bool) -> Iterator[str]:
    most = None if everything else _MOST_LISTED
    if (opening := what_trains(contents.structure, top)).title:
        yield from [opening.title, *(f"  {line.text}" for line in opening.lines[:most])]
        yield from [*_rest(len(opening.lines), most), *opening.notes, ""]

    may_fit_whole = everything or _count_modules(top) <= _MOST_LINES
    for detail in _DETAILS if may_fit_whole else (some for some in _DETAILS if some.siblings < _ALL):
        rows = (
            [_row(contents, top, detail, 0)] if top.path or top.own else _children(contents, top, detail, 0)
        )
        tree = [line for row in rows for line in _lines(row, "", "")]
        if everything or len(tree) <= _MOST_LINES:
            break
    width = max((len(label) for label, _ in tree if len(label) <= 48), default=0)
    yield from (f"{label:<{width}}  {note}".rstrip() for label, note in tree)
    if detail is not _DETAILS[0]:
        yield "(--variables lists every module and variable; --scope NAME starts at one module)"
    yield from [""] * bool(tree) + summary(contents, top)
    if costs := list(cost_table(contents, top, everything=everything)):
        yield from ["", *costs]

    spots = contents.blind_spots_in(top)
    for title, lines in (
        ("Cannot see into:", list(map(blind_spot_text, spots))),
        ("Borrowed:", list(map(borrowing_text, contents.borrowings_in(top)))),
        ("Copied:", list(map(following_text, contents.followings_in(top)))),
    ):
        yield from (
            ["", title, *(f"  {line}" for line in lines[:most]), *_rest(len(lines), most)] if lines else ()
        )
    findings = contents.findings_in(top)
    yield from ["", findings_title(contents, top) + (":" if findings else ".")]
    yield from [*finding_lines(findings[:most]), *_rest(len(findings), most)]


def finding_lines(findings: list[Finding]) -> Iterator[str]:
    for finding in findings:
        yield from [f"  {finding.message}", *(f"    {line}" for line in finding.evidence)]


def _count_modules(top: Module) -> int:
    return sum(1 + _count_modules(child) for child in top.children)


def _rest(count: int, most: int | None) -> list[str]:
    return [f"  and {count - most:,} more, which --variables lists"] if most and count > most else []


def _row(contents: Contents, owner: Module, detail: _Detail, depth: int) -> _Row:
    label = (leaf(owner.path) if depth else owner.path) or "(top level)"
    row = _Row(label, module_note(contents, owner))
    if detail.variables:
        row.children = [_Row(label, note) for _, label, note in variable_rows(contents, owner)]
    # A module that only wraps another does not use up the depth.
    inner = depth + 1 if len(owner.children) > 1 else depth or 1
    if inner < detail.depth or len(owner.children) == 1:
        row.children += _children(contents, owner, detail, inner)
    return row


def _children(contents: Contents, owner: Module, detail: _Detail, depth: int) -> list[_Row]:
    if detail.blocks and len(owner.children) > detail.siblings:
        return [_entry_row(contents, entry, detail, depth) for entry in contents.outline.of(owner)]
    by_calls: dict[int, list[Module]] = defaultdict(list)
    for child in owner.children:
        by_calls[child.calls].append(child)
    rows = []
    for child in owner.children:
        alike = by_calls[child.calls]
        if len(alike) <= detail.siblings:
            rows.append(_row(contents, child, detail, depth))
        elif child is alike[0]:
            names = listed([leaf(module.path) for module in alike], 2)
            rows.append(
                _Row(
                    counted(len(alike), "module"),
                    f"each {times(child.calls)}: {names}" if contents.has_flow else names,
                )
            )
    return rows


def _entry_row(contents: Contents, entry: Module | Block, detail: _Detail, depth: int) -> _Row:
    """Like modules in a row show what the first of them holds."""
    if not isinstance(entry, Block):
        return _row(contents, entry, detail, depth)
    is_of_modules = entry.repeats == len(entry.modules)
    first = [_row(contents, entry.modules[0], detail, depth + 1)] if is_of_modules else []
    return _Row(entry.name, block_note(contents, entry), [row for row in first if row.children])


def _lines(row: _Row, branch: str, indent: str) -> Iterator[tuple[str, str]]:
    yield branch + row.label, row.note
    for child in row.children:
        is_last = child is row.children[-1]
        yield from _lines(
            child, indent + ("└─ " if is_last else "├─ "), indent + ("   " if is_last else "│  ")
        )
