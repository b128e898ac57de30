"""Programs written against a release keep working, and what it stored opens and restores whole.

The folders of releases are never written anew: they stand for what users have.
"""

from pathlib import Path

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.compat.proto.graph_pb2 import GraphDef

import tb_varhide
from tests.promises.surface import surface

RELEASE = Path(__file__).parents[1] / "fixtures/release_0.1"

# From the models in tests/fixtures/make/release.py: each variable's shape, and if it is shared and trains.
SIAMESE = {
    "frozen/kernel": ([4, 8], True, False),
    "frozen/bias": ([8], True, False),
    "out/kernel": ([8, 2], True, True),
    "out/bias": ([2], True, True),
    "head/kernel": ([2, 1], False, True),
    "head/bias": ([1], False, True),
}
VARIABLES = {"siamese": SIAMESE, "fit": SIAMESE, "tied": {"table": ([5, 3], True, True)}}


def test_nothing_of_the_surface_is_gone():
    released = set((RELEASE / "surface.txt").read_text().splitlines())
    assert {line.split()[0] for line in released} == {"python", "command", "report", "route"}
    assert sorted(released - surface(RELEASE / "logs")) == []


@pytest.mark.parametrize("folder", ["logs", "rewritten"])
@pytest.mark.parametrize("run", VARIABLES)
def test_a_stored_run_tells_of_its_variables(folder, run):
    found = tb_varhide.inspect(RELEASE / folder, run=run).to_json()["variables"]
    by_short_name = {"/".join(each["name"].removeprefix("tied/").split("/")[-2:]): each for each in found}
    facts = {name: (each["shape"], each["shared"], each["trainable"]) for name, each in by_short_name.items()}
    assert len(found) == len(facts)
    assert facts == VARIABLES[run]


@pytest.mark.parametrize("graph", ["graph", "layers"])
def test_the_claims_of_the_readme_hold_for_a_stored_run(graph):
    report = tb_varhide.inspect(RELEASE / "logs/siamese", graph=graph)
    tb_varhide.assert_shared(report, "encoder", "encoder_1")
    tb_varhide.assert_separate(report, "encoder", "head")
    with pytest.raises(AssertionError):
        tb_varhide.assert_separate(report, "encoder", "encoder_1")


@pytest.mark.parametrize("run", VARIABLES)
def test_a_rewritten_run_restores(run):
    original, rewritten = (
        GraphDef.FromString(EventAccumulator(str(RELEASE / folder / run)).Reload().SerializedGraph())
        for folder in ("logs", "rewritten")
    )
    assert rewritten != original
    assert tb_varhide.restore(rewritten) == original
