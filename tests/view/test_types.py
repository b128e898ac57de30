"""Classes of layers and the names that are drawn serve as op types do."""

from dataclasses import replace

import pytest

from tb_varhide import rewrite
from tb_varhide.sources import open_source
from tb_varhide.view import ViewState
from tests.support.graphs import LOGS, sketch
from tests.support.views import arrows, viewer_of


@pytest.fixture(scope="module")
def torch_log():
    return open_source(LOGS.parent / "pytorch").select("gpt2").load()


def test_a_class_and_the_name_that_is_drawn_both_hide(torch_log):
    viewer, state = viewer_of(torch_log), ViewState(depth=9)
    for name, op in (("view", "aten::view"), ("LayerNorm", "LayerNorm")):
        assert op in {box.op for box in viewer.view(state).boxes}
        view = viewer.view(replace(state, hidden_ops=(name,)))
        assert op not in {box.op for box in view.boxes}
        assert view.hidden[-1].text.endswith(f"of type {name}") and name in [t.op for t in view.op_types]
    left = {node.op for node in rewrite(torch_log.graph_def, hide_ops=["view", "LayerNorm"]).node}
    assert left.isdisjoint({"aten::view", "aten::layer_norm"})


def test_a_class_hides_the_scopes_that_are_named_after_it():
    graph = sketch("""
        x Placeholder
        layer_norm_2/Abs Abs x
        layer_norm_2/Exp Exp layer_norm_2/Abs
        y Tanh layer_norm_2/Exp
    """)
    assert arrows(viewer_of(graph).view(ViewState(hidden_ops=("LayerNorm",)))) == {("x", "y")}


def test_a_type_that_matches_nothing_is_said():
    graph, words = (
        sketch("x Placeholder\ny Relu x"),
        "no op or layer of type 'Rellu' to hide; did you mean 'Relu'",
    )
    assert words in viewer_of(graph).view(ViewState(hidden_ops=("Rellu",))).notes[0]
    with pytest.warns(UserWarning, match=words):
        rewrite(graph, hide_ops=["Rellu"])


def test_search_finds_a_class(torch_log):
    viewer = viewer_of(torch_log)
    layers = {box.name for box in viewer.view(ViewState(depth=9)).boxes if box.op == "LayerNorm"}
    hits = viewer.search(ViewState(), "^LayerNorm$").hits
    assert layers and {hit.name for hit in hits if hit.note == "LayerNorm"} == layers
