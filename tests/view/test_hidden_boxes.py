"""What was hidden is the boxes that the user saw."""

import json
from dataclasses import replace

import pytest

from tb_varhide import VarhideError
from tb_varhide.view import ViewState
from tb_varhide.view.state import parse_state
from tests.support.graphs import logged, sketch
from tests.support.views import arrows, boxes, viewer_of

EVERYTHING = ViewState(depth=99, hide_training=False, hide_variables=False)


def hide(viewer, state, box):
    key = viewer.key_to_hide(replace(state, selected=box.key))
    return replace(state, hidden_boxes=(*state.hidden_boxes, key))


def ops_within(viewer, state, key=None):
    """The ops that can be reached by opening boxes and turning pages, under `key` or anywhere."""
    found = set()
    for name in viewer.analysis.graph.names:
        view = viewer.view(replace(state, selected="n:" + name))
        parents, inner = {box.key: box.parent for box in view.boxes}, view.selected
        while inner not in (key, None):
            inner = parents[inner]
        if view.selected == "n:" + name and inner == key:
            found.add(name)
    return found


def test_one_gathered_box_after_another_hides_what_each_held_under_any_switches():
    names = [first + second for first in "abcdefghij" for second in "klmnopqrstu"]
    # Two chains, one from each input.
    steps = [f"{name} Tanh {source}" for source, name in zip(["x", "y", *names], names, strict=False)]
    viewer, state = viewer_of(sketch("\n".join(["x Placeholder", "y Placeholder", *steps]))), ViewState()
    left, seen = {"x", "y", *names}, []
    for _ in range(2):
        box = [box for box in viewer.view(state).boxes if box.open is False][-1]
        held = ops_within(viewer, state, box.key)
        state, left = hide(viewer, state, box), left - held
        seen.append((box.name, held))
        assert ops_within(viewer, state) == left
    assert ops_within(
        viewer, replace(state, fold=False, hide_training=False, hidden_ops=("Placeholder",))
    ) == left - {"x", "y"}

    listed = viewer.view(state).hidden
    assert [entry.text for entry in listed] == [name for name, _ in seen]
    assert ops_within(viewer, parse_state(json.dumps(listed[0].undo))) == left | seen[0][1]


def test_a_hidden_call_keeps_its_name_and_stays_hidden_when_the_fold_goes():
    viewer = viewer_of(logged("tf1.15/sonnet_chained"))
    state = hide(viewer, ViewState(), boxes(viewer.view(ViewState()))["main_module/call_2"])
    view = viewer.view(replace(state, fold=False, depth=0))
    assert "main_module/call_2" in [entry.text for entry in view.hidden]
    assert arrows(view) == {("x", "main_module_1"), ("main_module_1", "output")}


def test_a_hidden_module_takes_its_variables_along():
    viewer = viewer_of(logged("tf1.15/sonnet_chained"))
    state = hide(viewer, ViewState(), boxes(viewer.view(ViewState()))["main_module"])
    view = viewer.view(replace(EVERYTHING, fold=False, hidden_boxes=state.hidden_boxes))
    assert [name for name in boxes(view) if name.startswith("main_module")] == []


def test_an_op_is_hidden_without_the_scope_of_the_same_name():
    viewer = viewer_of(sketch("x Placeholder\nloss/square Square x\nloss Sum loss/square"))
    state = hide(viewer, EVERYTHING, boxes(viewer.view(EVERYTHING))["loss/(loss)"])
    assert set(boxes(viewer.view(state))) == {"x", "loss", "loss/square"}


def test_each_op_type_comes_back_alone_and_one_that_the_graph_lacks_is_not_listed():
    viewer = viewer_of(sketch("x Placeholder\na Cast x\nb Relu a\nc Tanh b"))
    hidden = viewer.view(ViewState(hidden_ops=("Cast", "Absent", "Relu"))).hidden
    assert [entry.undo for entry in hidden] == [{"hiddenOps": ["Relu"]}, {"hiddenOps": ["Cast"]}]


def test_a_link_that_was_cut_short_is_named():
    viewer = viewer_of(sketch("x Placeholder\ny Relu x"))
    key = viewer.key_to_hide(ViewState(selected="n:y"))
    with pytest.raises(VarhideError, match="cut short"):
        viewer.view(ViewState(hidden_boxes=(key[:12],)))


def test_a_junction_is_drawn_where_a_hidden_box_was_and_does_not_bring_it_back():
    features, heads = [f"in_{c}" for c in "abcdef"], [f"out_{c}" for c in "abcdef"]
    lines = [f"{name} Placeholder" for name in features] + [f"{name} Tanh mix/concat" for name in heads]
    viewer = viewer_of(sketch("\n".join([*lines, "mix/concat ConcatV2 " + " ".join(features)])))
    view = viewer.view(replace(EVERYTHING, hidden_boxes=("s:mix",)))
    assert arrows(view) == {(name, "junction") for name in features} | {("junction", name) for name in heads}
    assert (boxes(view)["junction"].kind, "mix" in boxes(view)) == ("junction", False)
