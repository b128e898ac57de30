"""Measures the chosen rows, and prints them as a Markdown table."""

from __future__ import annotations

import argparse
import compileall
import os
import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path

import tb_varhide
from benchmarks import checkpoint_rows, command_rows, crowd_rows, live_rows, tab_rows
from benchmarks.results import HEADER, Result

ROWS: dict[str, Callable[[int], Iterator[Result]]] = {
    "load-199k": tab_rows.load_huge,
    "load-23k": tab_rows.load_lstm,
    "load-29k": tab_rows.load_resnet,
    "interact": tab_rows.interact,
    "crowd": crowd_rows.flipping_crowd,
    "runs": tab_rows.many_runs,
    "frozen": tab_rows.frozen_graph,
    "rewrite-pb": command_rows.rewrite_binary,
    "rewrite-pbtxt": command_rows.rewrite_text,
    "more-nodes": command_rows.more_nodes,
    "more-calls": command_rows.more_calls,
    "diff": command_rows.growing_diff,
    "safetensors": checkpoint_rows.large_safetensors,
    "config": checkpoint_rows.config_alone,
    "start": command_rows.start_up,
    "keras": live_rows.keras_gpt2,
    "pytorch": live_rows.pytorch_gpt2,
    "watch": live_rows.watched_step,
    "loose-layers": live_rows.layers_made_in_forward,
    "draw": live_rows.drawing_gpt2,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of (default: 3)")
    args = parser.parse_args()
    if unknown := [row for row in args.rows if row not in ROWS]:
        parser.error(f"no row {unknown[0]!r}; there are {', '.join(ROWS)}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    return args


def conditions(repeats: int) -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    packages = ", ".join(f"{name} {version(name)}" for name in ("tensorboard", "tensorflow", "protobuf"))
    return (
        f"Median of {repeats}. {platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"{memory:.0f} GiB. Python {platform.python_version()}, {packages}."
    )


def main() -> None:
    args = parse_arguments()
    # An installed package has its bytecode. Without it, each process would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    compileall.compile_dir(Path(tb_varhide.__file__).parent, quiet=1)
    print(conditions(args.repeats), HEADER, sep="\n\n", flush=True)
    for row in args.rows or ROWS:
        for result in ROWS[row](args.repeats):
            print(result.markdown(), flush=True)


if __name__ == "__main__":
    main()
