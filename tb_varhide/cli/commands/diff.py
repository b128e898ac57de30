"""tb-varhide diff"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError

SUMMARY = "tell what changed between two models"
DESCRIPTION = """\
Print the modules, calls and sharing that appeared, went or changed; with
--all also wiring, classes, settings, dtypes and training verdicts.
It exits with 0 if none did, 1 if some did, and 2 on trouble."""
EXAMPLES = """\
  tb-varhide diff old.keras new.keras
  tb-varhide diff --all before after --json
  tb-varhide diff logs logs --run monday --run tuesday"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_path(parser, "old", metavar="OLD", help=arguments.SOURCE_HELP)
    arguments.add_path(parser, "new", metavar="NEW", help="the source to compare it with")
    arguments.add_selection(parser, for_two_sources=True)
    parser.add_argument("--all", action="store_true", help="compare everything that both sources tell")
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: Namespace, console: Console) -> int:
    import json

    from tb_varhide.cli.reading import read_analysis
    from tb_varhide.report import build_report
    from tb_varhide.report.diff import Differences, compare, lines_in
    from tb_varhide.report.diff.changes import BASIC
    from tb_varhide.report.diff.lines import gap_lines, in_words

    reports = []
    for index, side in enumerate(_sides(args)):
        console.progress.start_part(side.source, index, 2)
        reports.append(build_report(read_analysis(side, console)))
    comparison = compare(*reports)
    differences = Differences(comparison, everything=args.all)
    if args.json:
        console.print_lines(json.dumps(differences.to_json(), indent=2).split("\n"))
    else:
        console.print_lines(map(str, lines_in(differences)))
    if not differences:
        console.note("no difference in " + ("what was compared" if args.all else "modules, calls or sharing"))
    if more := [change.aspect for change in comparison.changes if not (args.all or change.aspect in BASIC)]:
        console.note(f"more differs, in {in_words(more)}; --all compares that too")
    for line in gap_lines(gap for gap in comparison.gaps if args.all or gap.what in BASIC):
        console.note(f"not compared: {line}")
    return status.NO if differences else status.SUCCESS


def _sides(args: Namespace) -> tuple[Namespace, Namespace]:
    """The arguments for OLD and for NEW, as a command with one source would have them."""
    if args.old == args.new == "-":
        raise VarhideError("standard input can be only one of OLD and NEW")
    old, new = Namespace(source=args.old), Namespace(source=args.new)
    for name in (*arguments.SELECTORS, "format"):
        values = getattr(args, name) or [None]
        if len(values) > 2:
            raise VarhideError(f"give --{name} once for both sides or twice, not {len(values)} times")
        setattr(old, name, values[0] or None)
        setattr(new, name, values[-1] or None)
    return old, new
