"""Log every demo model, one run each."""

from __future__ import annotations

import argparse
from pathlib import Path

from demo_models import MODELS
from tb_varhide.event_files import event_file, layer_graph_event, op_graph_event

# These files are committed, so neither they nor their names hold the time.
EVENT_FILE = "events.out.tfevents.0.demo"


def write_runs(folder: Path) -> None:
    for name, model in MODELS.items():
        events = [op_graph_event(model.build().graph_def)]
        if model.example.keras_json is not None:
            events.append(layer_graph_event(model.example.keras_json))
        (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / name / EVENT_FILE).write_bytes(event_file(events, wall_time=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m demo_models", description=__doc__)
    parser.add_argument("outdir", type=Path)
    write_runs(parser.parse_args().outdir)
