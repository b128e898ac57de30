"""tb-varhide rewrite"""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import TYPE_CHECKING

from tb_varhide.cli import arguments
from tb_varhide.cli.console import Console

if TYPE_CHECKING:
    from tensorboard.compat.proto.graph_pb2 import GraphDef

    from tb_varhide.sources import GraphEntry

SUMMARY = "write a graph or logdir with variable edges hidden"
DESCRIPTION = """\
Turn variable edges into annotations, and fold reused scopes.
The stock Graphs tab draws the result, and `restore` undoes it."""
EXAMPLES = """\
  tb-varhide rewrite graph.pbtxt > simple.pbtxt
  tb-varhide rewrite saved_model -o simple.pb --hide-op Identity
  tb-varhide rewrite logs -o simple_logs --hide-training"""


def add_arguments(parser: ArgumentParser) -> None:
    arguments.add_source(parser, "IN")
    arguments.add_graph_output(parser)
    group = parser.add_argument_group("what to change")
    arguments.add_switches(group)
    group.add_argument(
        "--hide-training",
        action="store_true",
        help="hide gradients, optimizers, savers, initializers, summaries and metric updates",
    )
    group.add_argument(
        "--split-calls",
        action="store_true",
        help="give a scope of its own to each of the calls that share one, as tf-keras writes them",
    )
    group.add_argument(
        "--inline",
        action=BooleanOptionalAction,
        help="expand function calls (default: only where the top level merely wraps calls)",
    )


def run(args: Namespace, console: Console) -> int:
    from tb_varhide.cli.converting import convert
    from tb_varhide.cli.reading import analyze_entry
    from tb_varhide.rewriting import rewrite_analyzed

    options = arguments.options_of(
        args, split_calls=args.split_calls, inline=args.inline, hide_training=args.hide_training
    )

    def rewrite(entry: GraphEntry) -> tuple[GraphDef, list[str]]:
        analysis = analyze_entry(entry, console)
        console.progress.start_step("rewriting", 0.7, 0.85)
        with console.naming_subject():
            rewritten = rewrite_analyzed(analysis, options, in_place=True)
        return rewritten.graph_def, rewritten.summary

    return convert(args, console, rewrite, ".varhide.pbtxt")
