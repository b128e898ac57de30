"""tb-varhide completion"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tb_varhide.cli import status
from tb_varhide.cli.console import Console

SUMMARY = "print a script for shell completion"
DESCRIPTION = "Print a script with which the shell completes commands, flags and paths."
EXAMPLES = """\
  eval "$(tb-varhide completion bash)"
  tb-varhide completion zsh > ~/.zfunc/_tb-varhide"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "tcsh"), help="the shell that will read the script")


def run(args: Namespace, console: Console) -> int:
    import shtab

    console.print_bytes(f"{shtab.complete(args.root_parser, args.shell)}\n".encode())
    return status.SUCCESS
