"""Calls that share one scope, as tf-keras writes them."""

import pytest

import tb_varhide
from tb_varhide.view import ViewState
from tests.support.graphs import arrows as stock_arrows
from tests.support.graphs import logged, sketch
from tests.support.views import arrows, boxes, viewer_of


def calls_in_one_scope(*calls):
    """Each call is a module and its input: `a`, `b`, or the number of an earlier call."""
    lines, results = ["a Placeholder", "b Placeholder"], []
    lines += [f"{m}/{layer}/w VariableV2" for m in dict(calls) for layer in ("up", "down")]
    for number, (module, source) in enumerate(calls):
        x = source if isinstance(source, str) else results[source]
        lines.append(f"{module}/scale/Neg_{number} Neg {x}")
        lines.append(f"{module}/up/MatMul_{number} MatMul {module}/scale/Neg_{number} {module}/up/w")
        lines.append(f"{module}/down/MatMul_{number} MatMul {module}/up/MatMul_{number} {module}/down/w")
        results.append(f"{module}/down/MatMul_{number}")
    return sketch("\n".join([*lines, f"sub Sub {results[0]} {results[-1]}"]))


TOWERS = calls_in_one_scope(("net", "a"), ("net", "b"))
CHAIN = calls_in_one_scope(("net", "a"), ("net", 0))
CYCLE = calls_in_one_scope(("G", "a"), ("F", 0), ("G", 1))


def test_towers_stand_side_by_side():
    view = viewer_of(TOWERS).view(ViewState(depth=1))
    assert arrows(view) == {
        ("a", "net/call_1"),
        ("b", "net/call_2"),
        ("net/call_1", "sub"),
        ("net/call_2", "sub"),
    }
    assert [(box.label, box.badge, box.call) for box in view.boxes if box.name.startswith("net")] == [
        ("net", "x2", None),
        ("net", None, 1),
        ("net", None, 2),
    ]


def test_a_call_that_feeds_the_next_leaves_it_its_first_ops():
    view = viewer_of(CHAIN).view(ViewState(depth=2))
    assert ("net/call_1/down", "net/call_2/scale") in arrows(view)


def test_calls_stand_apart_where_one_box_would_draw_a_loop():
    view = viewer_of(CYCLE).view(ViewState(depth=0))
    assert {("G_call_1", "F"), ("F", "G_call_2")} <= arrows(view)
    assert (boxes(view)["G_call_2"].label, boxes(view)["G_call_2"].badge) == ("G", "call 2 of 2")


def test_a_link_to_the_whole_scope_finds_its_first_call():
    view = viewer_of(TOWERS).view(ViewState(selected="s:net/up"))
    assert view.selected == boxes(view)["net/call_1/up"].key


def test_hiding_one_call_leaves_the_other():
    viewer = viewer_of(TOWERS)
    key = boxes(viewer.view(ViewState()))["net/call_2"].key
    view = viewer.view(ViewState(hidden_boxes=(key,), depth=1))
    assert arrows(view) == {("a", "net/call_1"), ("net/call_1", "sub"), ("b", "sub")}


@pytest.mark.parametrize("graph", [TOWERS, CHAIN, CYCLE, logged("keras2/generator_twice_traced").graph_def])
def test_a_rewrite_splits_only_on_request_and_loses_nothing(graph):
    assert not any("call_2" in node.name for node in tb_varhide.rewrite(graph).node)
    split = tb_varhide.rewrite(graph, split_calls=True)
    assert any("call_2" in node.name for node in split.node)
    assert tb_varhide.restore(split) == graph
    assert tb_varhide.inspect(split).to_json() == tb_varhide.inspect(graph).to_json()


def test_the_stock_tab_gets_two_towers():
    split = tb_varhide.rewrite(TOWERS, split_calls=True)
    assert {("a", "net/call_1"), ("b", "net/call_2")} <= stock_arrows(split, depth=2)


def test_a_claim_takes_the_names_in_the_picture():
    tb_varhide.assert_shared(TOWERS, "net/call_1", "net/call_2")
    tb_varhide.assert_shared(CYCLE, "G_call_1/up", "G_call_2/up")
    with pytest.raises(AssertionError):
        tb_varhide.assert_separate(TOWERS, "net/call_1", "net/call_2")
    with pytest.raises(tb_varhide.VarhideError, match="no scope"):
        tb_varhide.assert_shared(TOWERS, "net/call_1", "net/call_3")
