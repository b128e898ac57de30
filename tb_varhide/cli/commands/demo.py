"""tb-varhide demo"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

import tb_varhide
from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console

SUMMARY = "open the tab on example logs"
DESCRIPTION = "Start TensorBoard on this machine with the example logs, until Ctrl-C."
EXAMPLES = """\
  tb-varhide demo
  tb-varhide demo --port 6007"""

_LOGDIR = Path(tb_varhide.__file__).with_name("examples")
_OPENING_RUN = "sequential_shared"


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_port(parser)


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.serving import serve
    from tb_varhide.plugin import Start

    serve(str(_LOGDIR), Start(_OPENING_RUN, None), args.port, console)
    return status.SUCCESS
