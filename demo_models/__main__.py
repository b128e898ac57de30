"""Log every demo model, one run each."""

from __future__ import annotations

import argparse
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from demo_models import MODELS
from tb_varhide.frameworks.live.events import layer_graph_event, op_graph_event

# TensorBoard's writer would put the host and the time into the name, and these files are committed.
EVENT_FILE = "events.out.tfevents.0.demo"


def write_runs(folder: Path) -> None:
    for name, model in MODELS.items():
        events = [Event(file_version="brain.Event:2"), op_graph_event(model.build().graph_def)]
        if model.example.keras_json is not None:
            events.append(layer_graph_event(model.example.keras_json))
        (folder / name).mkdir(parents=True, exist_ok=True)
        with (folder / name / EVENT_FILE).open("wb") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString(deterministic=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m demo_models", description=__doc__)
    parser.add_argument("outdir", type=Path)
    write_runs(parser.parse_args().outdir)
