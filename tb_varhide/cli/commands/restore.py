"""tb-varhide restore"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tb_varhide.cli import arguments
from tb_varhide.cli.console import Console

if TYPE_CHECKING:
    from tensorboard.compat.proto.graph_pb2 import GraphDef

    from tb_varhide.sources import GraphEntry

SUMMARY = "give back the graph that `rewrite` was given"
DESCRIPTION = """\
Undo a rewrite exactly, from its output alone.
A graph that was never rewritten is copied."""
EXAMPLES = """\
  tb-varhide restore simple.pbtxt -o graph.pb
  tb-varhide restore simple_logs -o restored_logs"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser, "IN")
    arguments.add_graph_output(parser)


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.converting import convert
    from tb_varhide.rewriting import restore_graph

    def restore(entry: GraphEntry) -> tuple[GraphDef, list[str]]:
        given = entry.load().graph_def
        console.progress.start_step("restoring", 0.4, 0.85)
        with console.naming_subject():
            original = restore_graph(given)
        if original is None:
            return given, ["the graph was never rewritten, so it is copied as it is"]
        return original, []

    return convert(args, console, restore, ".restored.pbtxt")
