"""The report as a table that folds, for a notebook. It has no script, which a saved notebook would lose."""

from __future__ import annotations

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from tb_varhide.analysis.blocks.outline import Block
from tb_varhide.model.modules import Module
from tb_varhide.model.names import leaf
from tb_varhide.report.contents import Contents
from tb_varhide.report.costs import HEADINGS, cost_cells
from tb_varhide.report.phrases import (
    blind_spot_text,
    block_note,
    borrowing_text,
    findings_title,
    following_text,
    summary,
    training_note,
    variable_rows,
)
from tb_varhide.report.what_trains import what_trains
from tb_varhide.wording import counted, printable

_MOST_OPEN_ROWS = 20
_MOST_ROWS = 3_000  # a notebook stores its outputs
_MOST_LISTED = 100
_HEADINGS = ("Module or variable", "Calls", "Parameters", *HEADINGS, "Notes")

# The class is doubled to outweigh a notebook's own rules for tables.
# Each fold holds a table of its own. Their columns line up, since all but the first have a fixed width.
# In a narrow cell the table scrolls, so that names keep their room.
_STYLE = """
.tb-varhide { max-width: 90em; overflow-x: auto }
.tb-varhide.tb-varhide table { width: 100%; margin: 0; table-layout: fixed; border-collapse: collapse }
.tb-varhide > table { min-width: 66em; font-size: .9em !important }
.tb-varhide.tb-varhide :is(table, tbody tr:nth-child(n)) { background: none; font-size: 1em }
.tb-varhide.tb-varhide :is(th, td) { padding: 2px 0 2px 1.1em; text-align: left; overflow-wrap: anywhere }
.tb-varhide.tb-varhide :is(th, td):nth-child(n + 2) {
  box-sizing: border-box; width: 7.5em; padding-left: .5em; text-align: right
}
.tb-varhide.tb-varhide :is(th, td):is(:nth-child(2), :nth-child(5), :nth-child(6)) { width: 4.6em }
.tb-varhide.tb-varhide :is(th, td):nth-child(8) { width: 16em; padding-left: 1.2em; text-align: left }
.tb-varhide.tb-varhide th { border-bottom: 1px solid #8888 }
.tb-varhide.tb-varhide td[colspan] { padding: 0 }
.tb-varhide td summary { display: block; position: relative; cursor: pointer }
.tb-varhide td summary:hover { background: #8882 }
.tb-varhide td summary::before { content: "▸"; position: absolute; top: 2px }
.tb-varhide td [open] > summary::before { content: "▾" }
.tb-varhide td details > div { padding-left: 1.1em }
.tb-varhide mark {
  padding: 0 .5em; border-radius: 1em; background: #1a487a; color: #fff; white-space: nowrap
}
"""


@dataclass
class _Row:
    cells: tuple[str, str, str, str]  # markup
    inner: list[_Row] = field(default_factory=list)
    is_open: bool = False
    costs: tuple[str, ...] = ("",) * len(HEADINGS)


def report_html(contents: Contents) -> str:
    root = contents.structure.root
    spots, findings = contents.blind_spots_in(root), contents.findings_in(root)
    evidenced = [_text(finding.message) + _items(map(_text, finding.evidence)) for finding in findings]
    opening, title = what_trains(contents.structure, root), findings_title(contents, root)
    parts = [
        _section(opening.title.rstrip(":"), [_text(line.text) for line in opening.lines])
        or (f"<p>{opening.title}</p>" if opening.title else ""),
        f"<p>{'<br>'.join(map(_text, [*opening.notes, *summary(contents, root)]))}</p>",
        _section("Cannot see into", [_text(blind_spot_text(spot)) for spot in spots]),
        _section(title, evidenced) or f"<p>{title}.</p>",
        _tree(list(_rows(contents, root))),
        _section("Borrowed", [_text(borrowing_text(one)) for one in contents.borrowings_in(root)]),
        _section("Copied", [_text(following_text(one)) for one in contents.followings_in(root)]),
    ]
    return f'<div class="tb-varhide"><style>{_STYLE}</style>{"".join(parts)}</div>'


def _rows(contents: Contents, module: Module) -> Iterator[_Row]:
    for variable, label, note in variable_rows(contents, module):
        is_shared = contents.analysis.usage[variable].shared
        yield _Row((_named(_text(label), is_shared), "", "", _text(note)))
    is_long = len(module.children) > _MOST_OPEN_ROWS
    entries: Sequence[Module | Block] = contents.outline.of(module) if is_long else module.children
    for entry in entries:
        if isinstance(entry, Block):
            inner = [_module_row(contents, member) for member in entry.modules]
            yield _Row((f"<em>{_text(entry.name)}</em>", "", "", _text(block_note(contents, entry))), inner)
        else:
            yield _module_row(contents, entry)


def _module_row(contents: Contents, module: Module) -> _Row:
    totals = contents.totals(module)
    name = _named(
        f"<strong>{_text(leaf(module.path))}</strong>", module.calls > 1 and totals.shared_variables > 0
    )
    parameters = f"{totals.unique_parameters:,}" if totals.unique_parameters else ""
    notes = [
        counted(totals.variables, "variable") * bool(totals.variables),
        f"{totals.shared_variables:,} shared" * bool(totals.shared_variables),
        training_note(contents, module),
    ]
    if module.facts and module.facts.class_name:
        name += f" <small>{_text(module.facts.class_name)}</small>"
    cells = (
        name,
        f"{module.calls:,}" if contents.has_flow else "",
        parameters,
        _text(", ".join(filter(None, notes))),
    )
    return _Row(cells, list(_rows(contents, module)), costs=tuple(map(_text, cost_cells(contents, module))))


def _tree(top: list[_Row]) -> str:
    """Levels start open while they fit a screen, and those past the limit are left out."""
    if not top:
        return ""
    whole = _Row(("", "", "", ""), top)
    level, count = [whole], 0
    while level:
        will_fit = count + sum(len(row.inner) for row in level) <= _MOST_OPEN_ROWS
        for row in level:
            row.is_open, room = will_fit, max(0, _MOST_ROWS - count)
            if len(row.inner) > room:
                rest = f"and {len(row.inner) - room:,} more"
                row.inner[room:] = [_Row((rest, "", "", "text(variables=True) lists all"))]
            count += len(row.inner)
        level = [inner for row in level for inner in row.inner if inner.inner]
    headings = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
    return f"<table><tr>{headings}</tr>{''.join(map(_markup, whole.inner))}</table>"


def _markup(row: _Row) -> str:
    cells = (*row.cells[:-1], *row.costs, row.cells[-1])
    own = f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
    if not row.inner:
        return own
    inner = f"<div><table>{''.join(map(_markup, row.inner))}</table></div>"
    fold = f"<details{' open' * row.is_open}><summary><table>{own}</table></summary>{inner}</details>"
    return f'<tr><td colspan="{len(_HEADINGS)}">{fold}</td></tr>'


def _section(title: str, items: list[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[:_MOST_LISTED], f"and {len(items) - _MOST_LISTED:,} more"]
    is_short = len(items) <= _MOST_OPEN_ROWS // 2
    return (
        f"<details{' open' * is_short}><summary><strong>{title}</strong></summary>{_items(items)}</details>"
        * bool(items)
    )


def _items(items: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li>{item}</li>' for item in items)}</ul>"


def _named(name: str, is_shared: bool) -> str:
    return f"{name} <mark>shared</mark>" if is_shared else name


def _text(words: str) -> str:
    # A notebook would take what lies between two dollar signs for a formula.
    return html.escape(printable(words)).replace("$", "<span>$</span>")
