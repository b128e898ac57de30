"""tb-varhide check"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from itertools import zip_longest
from typing import Literal

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError

SUMMARY = "test claims about sharing and training, for CI"
DESCRIPTION = """\
Test claims about which scopes share their weights, and which train.
It exits with 0 if all hold, 1 if one does not, and 2 if it cannot tell."""
EXAMPLES = """\
  tb-varhide check logs --shared encoder encoder_1
  tb-varhide check gan.pb --shared D D_1 --separate G D
  tb-varhide check logs --trains generator --by g_optimizer"""

_CLAIMS: dict[Literal["shared", "separate", "overlap"], str] = {
    "shared": "these scopes use the same weights; repeatable",
    "separate": "these scopes have no weight in common; repeatable",
    "overlap": "these scopes have some weight in common, as a tie has; repeatable",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = (
        "%(prog)s SOURCE [--shared A B ...] [--separate A B ...] [--overlap A B ...]\n"
        "       [--trains [NAME ...] [--by OPTIMIZER]]"
    )
    arguments.add_source(parser)
    for claim, meaning in _CLAIMS.items():
        parser.add_argument(
            f"--{claim}", nargs="+", action="append", default=[], metavar="SCOPE", help=meaning
        )
    parser.add_argument(
        "--trains",
        nargs="*",
        action="append",
        default=[],
        metavar="NAME",
        help="just these train; with no name, all that should; repeatable",
    )
    parser.add_argument(
        "--by",
        action="append",
        default=[],
        metavar="OPTIMIZER",
        help="for --trains: count only this optimizer",
    )


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.analysis.structure import Structure
    from tb_varhide.cli.reading import read_analysis
    from tb_varhide.report.claims import judge_claim
    from tb_varhide.report.training_claim import judge_training

    claims = [(claim, names) for claim in _CLAIMS for names in getattr(args, claim)]
    if args.by and len(args.by) != len(args.trains):
        raise VarhideError("give one --by for each --trains, or none")
    if not (claims or args.trains):
        raise VarhideError("there is nothing to check; give --shared, --separate, --overlap or --trains")
    structure = Structure(read_analysis(args, console))
    judges = [partial(judge_claim, structure, claim, names) for claim, names in claims]
    judges += [partial(judge_training, structure, *claim) for claim in zip_longest(args.trains, args.by)]
    outcome = status.SUCCESS
    for judge in judges:
        try:
            verdict = judge()
        except VarhideError as error:
            console.error(console.about_subject(str(error)))
            outcome = status.TROUBLE
        else:
            console.print_lines(verdict.lines)
            outcome = max(outcome, status.SUCCESS if verdict.holds else status.NO)
    return outcome
