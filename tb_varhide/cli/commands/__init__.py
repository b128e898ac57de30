"""One command a file, in the order in which the help lists them."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import Protocol

from tb_varhide.cli.commands import (
    check,
    completion,
    demo,
    diff,
    draw,
    inspect,
    listing,
    restore,
    rewrite,
    show,
)
from tb_varhide.cli.console import Console


class Command(Protocol):
    SUMMARY: str
    DESCRIPTION: str
    EXAMPLES: str

    def add_arguments(self, parser: ArgumentParser) -> None: ...

    def run(self, args: Namespace, console: Console) -> int:
        """The exit status."""


COMMANDS: dict[str, Command] = {
    "demo": demo,
    "show": show,
    "inspect": inspect,
    "check": check,
    "diff": diff,
    "draw": draw,
    "rewrite": rewrite,
    "restore": restore,
    "list": listing,
    "completion": completion,
}
