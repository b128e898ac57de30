"""tb-varhide check"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Literal

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError

SUMMARY = "test claims about sharing, for CI"
DESCRIPTION = """\
Test claims about which scopes share their weights.
It exits with 0 if all hold, 1 if one does not, and 2 if it cannot tell."""
EXAMPLES = """\
  tb-varhide check logs --shared encoder encoder_1
  tb-varhide check gan.pb --shared D D_1 --separate G D"""

_CLAIMS: dict[Literal["shared", "separate", "overlap"], str] = {
    "shared": "these scopes use the same weights; repeatable",
    "separate": "these scopes have no weight in common; repeatable",
    "overlap": "these scopes have some weight in common, as a tie has; repeatable",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE [--shared A B ...] [--separate A B ...] [--overlap A B ...]"
    arguments.add_source(parser)
    for claim, meaning in _CLAIMS.items():
        parser.add_argument(
            f"--{claim}", nargs="+", action="append", default=[], metavar="SCOPE", help=meaning
        )


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.reading import read_analysis
    from tb_varhide.report.claims import judge_claim

    claims = [(claim, names) for claim in _CLAIMS for names in getattr(args, claim)]
    if not claims:
        raise VarhideError("there is nothing to check; give --shared, --separate or --overlap")
    analysis = read_analysis(args, console)
    outcome = status.SUCCESS
    for claim, names in claims:
        try:
            verdict = judge_claim(analysis, claim, names)
        except VarhideError as error:
            console.error(console.about_subject(str(error)))
            outcome = status.TROUBLE
        else:
            console.print_lines(verdict.lines)
            outcome = max(outcome, status.SUCCESS if verdict.holds else status.NO)
    return outcome
