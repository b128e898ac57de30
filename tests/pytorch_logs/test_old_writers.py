"""Logs of older releases. tests/fixtures/pytorch/README.md describes their models."""

from pathlib import Path

import pytest

import tb_varhide
from tb_varhide.sources import open_source
from tests.support.graphs import sketch

LOGS = Path(__file__).parent.parent / "fixtures" / "pytorch" / "old"
TWO_LAYERS = ["ls.0.bias", "ls.0.weight", "ls.1.bias", "ls.1.weight"]


def shared(facts):
    return sorted(variable["name"] for variable in facts["variables"] if variable["shared"])


@pytest.mark.parametrize(("name", "variables"), [("1.9_stem", 4), ("1.9_two_lists", 32), ("1.10_nested", 94)])
def test_weights_that_are_filed_under_a_namesake_are_told_apart(name, variables):
    facts = tb_varhide.inspect(LOGS / name).to_json()
    assert (len(facts["variables"]), shared(facts), facts["borrowings"]) == (variables, [], [])
    assert [spot["scope"] for spot in facts["blind_spots"]] == [""]
    graph = open_source(LOGS / name).select().load().graph_def
    assert tb_varhide.restore(tb_varhide.rewrite(graph)) == graph


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("1.4_siamese", [f"enc.{name}" for name in TWO_LAYERS]),
        ("1.9_cells", TWO_LAYERS),
        ("1.9_tied", ["a.proj.weight"]),
    ],
)
def test_true_sharing_in_an_old_log_is_beyond_doubt(name, names):
    facts = tb_varhide.inspect(LOGS / name).to_json()
    assert (shared(facts), facts["blind_spots"]) == (names, [])


def test_a_log_that_holds_only_calls_is_all_blind_spots():
    facts = tb_varhide.inspect(LOGS / "tensorboardx_2.0").to_json()
    assert (facts["variables"], facts["findings"], len(facts["blind_spots"])) == ([], [], 2)


def test_fetches_that_start_at_self():
    graph = sketch("""
        input/self IO
        input/x IO
        Net/1 prim::GetAttr input/self
        Net/2 prim::GetAttr Net/1
        Net/3 prim::GetAttr Net/2
        Net/Linear[0]/4 aten::linear input/x Net/3
        Net/5 aten::tanh Net/Linear[0]/4
        Net/Linear[0]/6 aten::linear Net/5 Net/3
    """)
    for node in graph.node[:2]:
        node.op = "IO Node"
    for node, name in zip(graph.node[2:5], ["cells", "0", "weight"], strict=True):
        node.attr["attr"].s = f"{{ name :  {name} }}".encode()
    facts = tb_varhide.inspect(graph).to_json()
    assert (shared(facts), len(facts["variables"]), facts["blind_spots"]) == (["cells.0.weight"], 1, [])
    assert {module["name"]: module["calls"] for module in facts["modules"]}["cells/0"] == 2
