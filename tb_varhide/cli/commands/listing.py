"""tb-varhide list"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError
from tb_varhide.wording import printable

if TYPE_CHECKING:
    from tb_varhide.sources import GraphEntry

SUMMARY = "list the runs and graphs of a source"
DESCRIPTION = """\
List the graphs that --run, --tag, --graph and --signature can choose.
A star marks each run's default."""
EXAMPLES = """\
  tb-varhide list logs
  tb-varhide list saved_model"""

_HEADINGS = ("RUN", "GRAPH", "KIND", "NODES", "TAG", "SIGNATURE", "MODEL")


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser)


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.reading import Selection, read_source

    source, selection = read_source(args.source, args.format, console), Selection.of(args)
    runs = source.runs_in(selection.run)
    rows: list[tuple[str, ...]] = []
    outcome = status.SUCCESS
    for index, name in enumerate(runs):
        console.progress.start_part(name, index, len(runs))
        try:
            entries = source.graphs(name)
        except VarhideError as error:
            console.error(str(error))
            outcome = status.TROUBLE
        else:
            rows += [_row(entry, entry is entries[0]) for entry in entries if selection.fits(entry)]
    if rows:
        console.print_lines(_table(rows))
    elif outcome == status.SUCCESS:
        source.select(**asdict(selection))  # raises, with the reason why nothing fits
    return outcome


def _row(entry: GraphEntry, is_default: bool) -> tuple[str, ...]:
    name = f"{entry.name} *" if is_default else entry.name
    cells = (
        entry.run,
        name,
        entry.kind,
        f"{entry.node_count:,}",
        entry.tag,
        entry.signature,
        entry.model_class,
    )
    return tuple(printable(cell or "") for cell in cells)


def _table(rows: list[tuple[str, ...]]) -> list[str]:
    columns = []
    for heading, *cells in zip(_HEADINGS, *rows, strict=True):
        if any(cells):
            width = max(map(len, (heading, *cells)))
            align = str.rjust if heading == "NODES" else str.ljust
            columns.append([align(cell, width) for cell in (heading, *cells)])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
