"""Makes one entry of the cache: NAME.pb, NAME.pbtxt or NAME.RUNS.logs."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from tensorboard.compat.proto.graph_pb2 import GraphDef

from benchmarks.graphs import CACHE, graph_file, synthetic, train_steps
from tb_varhide.event_files import event_file, op_graph_event

GRAPHS: dict[str, Callable[[], GraphDef]] = {
    "lstm_23k": lambda: train_steps.unrolled_lstm(steps=150),
    "lstm_199k": lambda: train_steps.unrolled_lstm(steps=1320),
    "resnet_29k": train_steps.triplet_resnet,
    "nodes_2k": lambda: synthetic.shared_modules(modules=100, calls=2),
    "nodes_200k": lambda: synthetic.shared_modules(modules=10_000, calls=2),
    "nodes_2m": lambda: synthetic.shared_modules(modules=100_000, calls=2),
    "calls_5k": lambda: synthetic.shared_modules(modules=1, calls=5_000),
    "calls_50k": lambda: synthetic.shared_modules(modules=1, calls=50_000),
    "chain_1k": lambda: synthetic.edited_chain(1_000, is_edited=False),
    "chain_1k_edited": lambda: synthetic.edited_chain(1_000, is_edited=True),
    "chain_10k": lambda: synthetic.edited_chain(10_000, is_edited=False),
    "chain_10k_edited": lambda: synthetic.edited_chain(10_000, is_edited=True),
    "frozen_500mb": lambda: synthetic.frozen(layers=20, width=2_500),
}


def write_logdir(folder: Path, graph: bytes, runs: int) -> None:
    content = event_file([op_graph_event(GraphDef.FromString(graph))])
    for run in range(runs):
        path = folder / f"run_{run}" / "events.out.tfevents.1.benchmark"
        path.parent.mkdir(parents=True)
        path.write_bytes(content)


def make(path: Path) -> None:
    match path.name.split("."):
        case [name, "pb"]:
            path.write_bytes(GRAPHS[name]().SerializeToString())
        case [name, "pbtxt"]:
            path.write_text(str(GraphDef.FromString(graph_file(name).read_bytes())), encoding="utf-8")
        case [name, runs, "logs"]:
            write_logdir(path, graph_file(name).read_bytes(), int(runs))


def main(file_name: str) -> None:
    CACHE.mkdir(exist_ok=True)
    # An interrupted run must leave nothing that passes for a whole file.
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        make(Path(scratch, file_name))
        Path(scratch, file_name).rename(CACHE / file_name)


if __name__ == "__main__":
    main(sys.argv[1])
