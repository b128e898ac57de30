"""tb-varhide diff"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError

SUMMARY = "compare the sharing of two graphs"
DESCRIPTION = """\
Print the modules, calls and sharing that appeared, went or changed.
It exits with 0 if none did, 1 if some did, and 2 on trouble."""
EXAMPLES = """\
  tb-varhide diff old.keras new.keras
  tb-varhide diff logs logs --run monday --run tuesday"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_path(parser, "old", metavar="OLD", help=arguments.SOURCE_HELP)
    arguments.add_path(parser, "new", metavar="NEW", help="the source to compare it with")
    arguments.add_selection(parser, for_two_sources=True)


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.reading import read_analysis
    from tb_varhide.report import build_report
    from tb_varhide.report.diff import differences

    reports = []
    for index, side in enumerate(_sides(args)):
        console.progress.start_part(side.source, index, 2)
        reports.append(build_report(read_analysis(side, console)))
    lines = differences(*reports)
    console.print_lines(lines)
    if not lines:
        console.note("no difference in modules, calls or sharing")
    return status.NO if lines else status.SUCCESS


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
