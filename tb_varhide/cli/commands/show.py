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
    arguments.add_fold_scopes(parser)
    arguments.add_port(parser)


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.reading import Selection, choose, place_of, read_source
    from tb_varhide.cli.serving import serve
    from tb_varhide.plugin import Start
    from tb_varhide.sources.source import FileSource

    source, selection = read_source(args.source, args.format, console), Selection.of(args)
    logdir, folds = os.path.abspath(source.name), tuple(args.fold_scope)
    if source.is_logdir and selection == Selection() and not folds:
        serve(logdir, None, args.port, console)
        return status.SUCCESS
    entry = choose(source, selection, console)
    if source.is_logdir and selection == Selection(run=selection.run):
        serve(logdir, Start(entry.run, None, folds), args.port, console)
    else:
        # TensorBoard drops all but a run's newest graphs, so one that is asked for is read from the files.
        label = os.path.basename(os.path.abspath(place_of(source, entry.run)))
        graphs = FileSource(source.name, source.graphs(entry.run))
        serve({label: graphs}, Start(label, entry.name, folds), args.port, console)
    return status.SUCCESS
