"""tb-varhide show"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from tb_varhide.cli import arguments, status
from tb_varhide.cli.console import Console

SUMMARY = "open a file or logdir in the tab"
DESCRIPTION = "Start TensorBoard on this machine, with the tab open on PATH, until Ctrl-C."
EXAMPLES = """\
  tb-varhide show model.keras
  tb-varhide show logs --run train --port 6007"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser, "PATH")
    arguments.add_port(parser)


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.reading import Selection, choose, place_of, read_source
    from tb_varhide.cli.serving import serve
    from tb_varhide.sources.source import FileSource

    source, selection = read_source(args.source, args.format, console), Selection.of(args)
    if not source.is_logdir:
        label = os.path.basename(os.path.abspath(source.name))
        serve({label: source}, (label, choose(source, selection, console).name), args.port, console)
    elif selection == Selection():
        serve(os.path.abspath(source.name), None, args.port, console)
    elif selection == Selection(run=selection.run):
        serve(
            os.path.abspath(source.name), (choose(source, selection, console).run, None), args.port, console
        )
    else:
        # TensorBoard drops all but a run's newest graphs, so one that is asked for is read from the files.
        entry = choose(source, selection, console)
        label = os.path.basename(os.path.abspath(place_of(source, entry.run)))
        serve(
            {label: FileSource(source.name, source.graphs(entry.run))},
            (label, entry.name),
            args.port,
            console,
        )
    return status.SUCCESS
