"""The logs that `tb-varhide demo` serves, and the command that writes them."""

import re
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import tb_varhide
from demo_models import MODELS
from demo_models.__main__ import write_runs
from tb_varhide.model.facts import attached_facts

EXAMPLES = Path(tb_varhide.__file__).parent / "examples"
STALE = "run `python -m demo_models tb_varhide/examples`"


def contents(folder):
    """What no TensorFlow version should change: each run's tags, and the shapes of its weights."""
    found = {}
    for run in set(folder.iterdir()) - set(folder.glob("pytorch_*")):  # which tests/stacks/pytorch checks
        events = EventAccumulator(str(run)).Reload()
        weights = [facts.shape for facts in attached_facts(events.Graph()).values() if facts.trainable]
        found[run.name] = events.Tags()["tensors"], sorted(weights)
    return found


def test_the_examples_are_what_the_models_give(tmp_path):
    pytest.importorskip("keras", minversion="3")
    write_runs(tmp_path)
    assert contents(tmp_path).keys() == MODELS.keys()
    assert contents(EXAMPLES) == contents(tmp_path), STALE


def test_the_examples_are_small_and_hold_no_paths():
    data = b"".join(file.read_bytes() for file in EXAMPLES.glob("*/*"))
    assert 0 < len(data) < 2**20
    assert not re.search(rb"[/\\]\w+\.py\b", data)  # a cut has its file's name, without the folder
