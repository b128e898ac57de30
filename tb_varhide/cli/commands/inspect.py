"""tb-varhide inspect"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console

SUMMARY = "report which weights are shared, and which train"
DESCRIPTION = """\
Report which weights are shared, and which train.
It prints each module with its calls and parameters, and likely mistakes."""
EXAMPLES = """\
  tb-varhide inspect model.keras
  tb-varhide inspect logs --run train --scope encoder --variables
  tb-varhide inspect saved_model --json"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser)
    parser.add_argument("--variables", action="store_true", help="list every variable")
    parser.add_argument("--scope", metavar="NAME", help="report only on this scope")
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="NAME",
        help="leave out the findings of this kind, or about this module; repeatable",
    )
    parser.add_argument("--json", action="store_true", help="print JSON, which always lists every variable")


def run(args: Namespace, console: Console) -> int:
    import json

    from tb_varhide.cli.reading import read_analysis
    from tb_varhide.report import build_report

    analysis = read_analysis(args, console)
    console.progress.start_step("reporting", 0.7, 1.0)
    with console.naming_subject():
        report = build_report(analysis, args.allow)
        if args.json:
            text = json.dumps(report.to_json(scope=args.scope), indent=2)
        else:
            text = report.text(variables=args.variables, scope=args.scope)
    console.print_lines(text.rstrip("\n").split("\n"))
    return status.SUCCESS
