"""The parser of the whole command line."""

from __future__ import annotations

from argparse import SUPPRESS, Action, ArgumentParser, RawDescriptionHelpFormatter
from typing import NoReturn

from tb_varhide.cli.commands import COMMANDS
from tb_varhide.cli.console import Console
from tb_varhide.errors import VarhideError

_DESCRIPTION = "See a TensorFlow, Keras or PyTorch model, and whether its weights are shared and train."
_EXAMPLES = """\
examples:
  tb-varhide demo                       try the tab on example logs
  tb-varhide show logs                  open your own logs in it
  tb-varhide inspect model.keras        which weights are shared?
  tb-varhide rewrite logs -o simple     logs for the stock Graphs tab

`tb-varhide COMMAND --help` describes one command."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise VarhideError(f"{message} (see `{self.prog} --help`)")

    def print_help(self, file: object = None) -> None:
        Console().print_bytes(self.format_help().encode())


class _PrintVersion(Action):
    """argparse's own action needs the version beforehand, and looking it up slows every command."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        Console().print_lines([f"{parser.prog} {version('tb-varhide')}"])
        parser.exit()


def build_parser() -> ArgumentParser:
    # An abbreviation that works today would stop working when a later release adds a flag.
    parser = _Parser(
        prog="tb-varhide",
        description=_DESCRIPTION,
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_PrintVersion, nargs=0, default=SUPPRESS, help="show the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(
            name,
            help=command.SUMMARY,
            description=command.DESCRIPTION,
            epilog=f"examples:\n{command.EXAMPLES}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run_command=command.run, root_parser=parser)
    return parser
