"""Programs written against a release keep working, and what it stored opens and restores whole.

The folders of releases are never written anew: they stand for what users have.
"""

from pathlib import Path

import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.compat.proto.graph_pb2 import GraphDef

import tb_varhide
from tests.promises.surface import surface

FIXTURES = Path(__file__).parents[1] / "fixtures"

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


@pytest.fixture(params=sorted(FIXTURES.glob("release_*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


def test_nothing_of_the_surface_is_gone(release):
    released = set((release / "surface.txt").read_text().splitlines())
    assert {line.split()[0] for line in released} == {"python", "command", "report", "route"}
    assert sorted(released - surface(release / "logs")) == []


@pytest.mark.parametrize("folder", ["logs", "rewritten"])
@pytest.mark.parametrize("run", VARIABLES)
def test_a_stored_run_tells_of_its_variables(release, folder, run):
    found = tb_varhide.inspect(release / folder, run=run).to_json()["variables"]
    by_short_name = {"/".join(each["name"].removeprefix("tied/").split("/")[-2:]): each for each in found}
    facts = {name: (each["shape"], each["shared"], each["trainable"]) for name, each in by_short_name.items()}
    assert len(found) == len(facts)
    assert facts == VARIABLES[run]


@pytest.mark.parametrize("graph", ["graph", "layers"])
def test_the_claims_of_the_readme_hold_for_a_stored_run(release, graph):
    report = tb_varhide.inspect(release / "logs/siamese", graph=graph)
    tb_varhide.assert_shared(report, "encoder", "encoder_1")
    tb_varhide.assert_separate(report, "encoder", "head")
    with pytest.raises(AssertionError):
        tb_varhide.assert_separate(report, "encoder", "encoder_1")


@pytest.mark.parametrize("run", VARIABLES)
def test_a_rewritten_run_restores(release, run):
    original, rewritten = (
        GraphDef.FromString(EventAccumulator(str(release / folder / run)).Reload().SerializedGraph())
        for folder in ("logs", "rewritten")
    )
    assert rewritten != original
    assert tb_varhide.restore(rewritten) == original


@pytest.mark.parametrize("log", sorted(FIXTURES.glob("release_*/pytorch")), ids=lambda log: log.parent.name)
def test_a_stored_pytorch_log(log):
    variables = tb_varhide.inspect(log).to_json()["variables"]
    assert {each["name"]: (each["shared"], each["training"]) for each in variables} == {
        **dict.fromkeys(("embed.weight", "step.weight", "step.bias"), (True, None)),
        **dict.fromkeys(("spare.weight", "spare.bias"), (False, "unused")),
    }
