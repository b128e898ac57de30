"""Sizes and counts come from the model, and what is open from the user. Hiding changes neither."""

import random
from dataclasses import replace

import pytest

from tb_varhide.sources import ModelGraph, VariableFacts
from tb_varhide.view import ViewState
from tests.browser import logs
from tests.support.graphs import logged, sketch
from tests.support.views import boxes, viewer_of

RUNS = [
    "tf1.15/gan_ref_variables",
    "tf1.15/rnn_unrolled",
    "keras2/generator_twice_traced",
    "keras3/siamese_batchnorm_step",
]


def said(box):
    return box.label, box.caption, box.detail, box.badge, box.open, box.page, box.parent


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize("depth", [None, 1])
def test_hiding_takes_boxes_away_and_changes_none(run, depth):
    viewer, state, dice = viewer_of(logged(run)), ViewState(depth=depth), random.Random(0)
    whole = viewer.view(state)
    keys = [viewer.key_to_hide(replace(state, selected=box.key)) for box in whole.boxes if box.kind != "more"]
    choices = [{"hidden_ops": (found.op,)} for found in whole.op_types]
    choices += [{"hidden_boxes": tuple(dice.sample(keys, 2))} for _ in range(10)]
    before = {box.key: said(box) for box in whole.boxes}
    for choice in choices:
        left = [box for box in viewer.view(replace(state, **choice)).boxes if box.kind != "junction"]
        assert {box.key: said(box) for box in left}.items() <= before.items(), choice


def test_no_switch_changes_a_count_of_ops():
    ops = "\n".join(f"norm/{op} {op} {source}" for op, source in [("Abs", "x"), ("Exp", "norm/Abs")])
    sizes = "norm/shape Shape x\nnorm/Reshape Reshape norm/Exp norm/shape\ny Tanh norm/Reshape"
    for first in (True, False):
        viewer = viewer_of(sketch(f"x Placeholder\n{ops}\n{sizes}"))
        views = (viewer.view(ViewState(depth=0, hide_training=hide)) for hide in (first, not first))
        assert [boxes(view)["norm"].caption for view in views] == ["3 ops", "3 ops"]


def test_a_block_counts_its_idle_weights():
    graph = sketch("""
        x Placeholder
        block/used/w VariableV2
        block/spare/w VariableV2
        block/used/MatMul MatMul x block/used/w
    """)
    shapes = {"block/used/w": (4, 4), "block/spare/w": (4, 2)}
    facts = {name: VariableFacts(shape=shape, kind="weight") for name, shape in shapes.items()}
    viewer = viewer_of(ModelGraph(graph, variables=facts))
    drawn = boxes(viewer.view(ViewState(depth=1)))
    assert (drawn["block"].caption, drawn["block/used"].caption) == ("24 parameters", "16 parameters")
    details = viewer.details(ViewState(selected="s:block"))
    assert {fact.label: fact.value for fact in details.facts}["Size"] == "24 parameters"


def test_turning_a_page_keeps_the_depth_both_ways():
    viewer = viewer_of(logs.stages())
    view = viewer.view(ViewState(selected="n:high_0/up/Relu"))
    state = ViewState(opened=tuple(box.key for box in view.boxes if box.open))
    turned = replace(state, pages={boxes(view)["high_0"].parent: 2})
    drawn = boxes(viewer.view(turned))
    assert (drawn["high_2/up"].open, drawn["high_2/down"].open) == (True, False)
    assert not boxes(viewer.view(replace(state, closed=(drawn["high_2/up"].twin,))))["high_0/up"].open


def test_a_link_that_names_a_box_of_a_later_block_opens_it():
    viewer = viewer_of(logs.stages())
    row = boxes(viewer.view(ViewState(selected="s:high_0")))["high_0"].parent
    view = viewer.view(ViewState(opened=(row, "s:high_2", "s:high_2/up"), pages={row: 2}))
    assert "high_2/up/Relu" in boxes(view)
