"""The list of what is hidden is empty only where nothing is."""

from tb_varhide.view import ViewState
from tests.support.graphs import sketch
from tests.support.views import arrows, boxes, viewer_of


def hidden(view):
    return [(item.text, item.undo) for item in view.hidden]


def test_a_constant_that_feeds_two_ops_has_hidden_edges():
    graph = "x Placeholder\ntwo Const\ndouble Mul x two\n"
    assert hidden(viewer_of(sketch(graph)).view(ViewState())) == []
    viewer = viewer_of(sketch(graph + "power Pow double two"))
    view = viewer.view(ViewState(depth=9))
    assert hidden(view) == [("edges of 1 shared constant", {"hideVariables": False})]
    assert [chip.shared for name in ("double", "power") for chip in boxes(view)[name].chips] == [True, True]

    view = viewer.view(ViewState(depth=9, hide_variables=False))
    assert hidden(view) == []
    assert {("two", "double"), ("two", "power")} <= arrows(view)


def test_a_focus_hides_what_lies_outside_it():
    viewer = viewer_of(sketch("x Placeholder\nnet/a Relu x\nnet/b Tanh net/a\nother Placeholder"))
    whole = viewer.view(ViewState(depth=0))
    assert hidden(whole) == []
    focused = viewer.view(ViewState(focus=boxes(whole)["net"].key))
    assert hidden(focused) == [("what lies outside net", {"focus": None})]
