"""What `rewrite` and `restore` have in common: one graph to a file, or every run to a logdir."""

from __future__ import annotations

import gc
import gzip
import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.cli import status
from tb_varhide.cli.console import Console
from tb_varhide.cli.destination import Destination
from tb_varhide.cli.logdir_writer import is_earlier_output, writing_logdir
from tb_varhide.cli.reading import Selection, choose, place_of, read_source
from tb_varhide.collector import paused_collector
from tb_varhide.errors import VarhideError
from tb_varhide.model.binary_form import graph_bytes
from tb_varhide.sources import GraphEntry, Source
from tb_varhide.sources.source import ONLY_RUN
from tb_varhide.sources.writing import graph_text
from tb_varhide.wording import counted

# It gives the new graph, and what to tell the user about it.
Conversion = Callable[[GraphEntry], tuple[GraphDef, list[str]]]

_BINARY_SUFFIXES = (".pb", ".binpb")
_FILE_SUFFIXES = (*_BINARY_SUFFIXES, ".pbtxt", ".txtpb", ".textproto", ".txt", ".gz")


def convert(args: Namespace, console: Console, conversion: Conversion, terminal_suffix: str) -> int:
    with paused_collector():
        source = read_source(args.source, args.format, console)
        if _means_logdir(args.output, source):
            return _convert_runs(source, Selection.of(args), args.output, conversion, console)
        destination = Destination(args.output, source, terminal_suffix)
        graph_def, summary = conversion(choose(source, Selection.of(args), console))
        for line in summary:
            console.note(line)
        console.progress.start_step("writing", 0.85, 1.0)
        destination.write(_encode(graph_def, destination.path, console), console)
    return status.SUCCESS


def _means_logdir(output: str | None, source: Source) -> bool:
    if output is None or output == "-":
        return False
    if os.path.isdir(output) or output.endswith(("/", os.sep)):
        return True
    return source.is_logdir and not os.path.exists(output) and not output.lower().endswith(_FILE_SUFFIXES)


def _encode(graph_def: GraphDef, path: str, console: Console) -> bytes:
    name = path.lower()
    is_binary = name.removesuffix(".gz").endswith(_BINARY_SUFFIXES)
    with console.naming_subject():
        data = graph_bytes(graph_def) if is_binary else graph_text(graph_def, warn=console.warn)
    return gzip.compress(data, compresslevel=6, mtime=0) if name.endswith(".gz") else data


def _convert_runs(
    source: Source, selection: Selection, output: str, conversion: Conversion, console: Console
) -> int:
    runs = _without_earlier_output(source.runs_in(selection.run), source, output)
    failures = 0
    with writing_logdir(output, source, runs) as logdir:
        for index, run in enumerate(runs):
            console.progress.start_part(run, index, len(runs))
            try:
                graph_def = _convert_run(source, replace(selection, run=run), run, conversion, console)
            except VarhideError as error:
                console.error(str(error))
                failures += 1
                continue
            if graph_def is not None:
                logdir.add(run, graph_def)
                del graph_def  # or it would stay in memory throughout the next run
            gc.collect(0)  # all that is new since the last run, as the collector is paused
    if logdir.sizes:
        failed = f"; {counted(failures, 'run')} failed" if failures else ""
        console.note(f"wrote {counted(len(logdir.sizes), 'run')} to {output}{failed}")
    elif not failures:
        source.select(**asdict(selection))  # it words best why nothing fits
        raise VarhideError(f"{source.name}: all its graphs are inside the output folder")
    return status.TROUBLE if failures else status.SUCCESS


def _convert_run(
    source: Source, selection: Selection, run: str, conversion: Conversion, console: Console
) -> GraphDef | None:
    console.progress.start_step("reading", 0.0, 0.4)
    place = place_of(source, run)
    entries = source.graphs(run)
    if not any(map(selection.fits, entries)):
        if len(source.runs()) > 1:
            console.note(f"{place}: skipped, as it holds no {'such graph' if entries else 'graph'}")
        return None
    graph_def, summary = conversion(choose(source, selection, console))
    for line in summary:
        console.note(line if run == ONLY_RUN else f"{place}: {line}")
    console.progress.start_step("writing", 0.85, 1.0)
    return graph_def


def _without_earlier_output(runs: list[str], source: Source, output: str) -> list[str]:
    if not source.is_logdir:
        return runs
    folders = {file.parent for file in source.files if not is_earlier_output(file, output)}
    return [run for run in runs if Path(source.name, run) in folders]
