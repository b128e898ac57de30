"""Numbers and settings on boxes, against what the model's layers must give."""

import re
from xml.etree import ElementTree

import pytest

import tb_varhide
from tb_varhide.api import load_graph
from tb_varhide.view import ViewState
from tests.support.graphs import logged
from tests.support.views import viewer_of

CONV_FLOPS, HEAD_FLOPS = 2 * (4 * 4 * 8) * (3 * 3 * 3), 2 * 128 * 2
CONV_SIZE, HEAD_SIZE = 3 * 3 * 3 * 8 + 8, 128 * 2 + 2


@pytest.fixture(scope="module")
def model():
    keras = pytest.importorskip("keras")
    layers = [
        keras.layers.Conv2D(8, 3, 2, activation="relu", name="conv"),
        keras.layers.Flatten(name="flat"),
        keras.layers.Dense(2, name="head"),
    ]
    return keras.Sequential([keras.Input([9, 9, 3]), *layers], name="tiny")


@pytest.fixture(scope="module")
def viewer(model):
    return viewer_of(load_graph(model, None))


def labelled(viewer, **state):
    return {box.label: box for box in viewer.view(ViewState(**state)).boxes}


def test_a_layer_states_its_kind_and_its_settings(viewer):
    conv = labelled(viewer)["conv"]
    assert (conv.family, conv.gist, conv.amount) == ("convolution", "3\u00d73 /2, 8, relu", None)
    details = viewer.details(ViewState(selected=conv.key))
    assert {fact.label: fact.value for fact in details.attrs}["padding"] == "valid"
    facts = {fact.label: fact.value for fact in details.facts}
    assert facts["FLOPs"] == f"{CONV_FLOPS / 1000:.3g} kFLOPs"
    assert facts["Share of parameters"] == f"{CONV_SIZE / (CONV_SIZE + HEAD_SIZE):.1%}"
    assert facts["Output shapes"] == "?x4x4x8"


@pytest.mark.parametrize(
    "switches", [{}, {"hide_variables": False, "hide_training": False}, {"hidden_ops": ("MatMul",)}]
)
def test_boxes_carry_the_number_that_is_asked_for_whatever_is_hidden(viewer, switches):
    def values(measure):
        boxes = labelled(viewer, measure=measure, **switches)
        return [boxes[name].amount and boxes[name].amount.value for name in ("conv", "flat", "head")]

    assert values("flops") == [CONV_FLOPS, None, HEAD_FLOPS]
    assert values("parameters") == [CONV_SIZE, None, HEAD_SIZE]
    assert values("gradient") == [None] * 3


def test_a_figure_has_a_title_totals_and_a_scale(model):
    svg = ElementTree.fromstring(tb_varhide.draw(model, colour_by="flops").svg)
    texts = [text.text for text in svg.findall(".//{*}text")]
    flops = f"{(CONV_FLOPS + HEAD_FLOPS) / 1000:.3g} kFLOPs"
    assert texts[:2] == ["tiny", f"{CONV_SIZE + HEAD_SIZE} parameters · {flops} a forward pass"]
    assert any(re.match(r"Conv2D 3.3 /2, 8, relu", text) for text in texts)
    scale = texts.index("FLOPs:")
    assert texts[scale + 1 : scale + 3] == [f"{HEAD_FLOPS} FLOPs", f"{CONV_FLOPS / 1000:.3g} kFLOPs"]


def test_a_layer_without_a_class_is_named_for_its_kind():
    view = viewer_of(logged("tf1.15/gan_ref_variables")).view(ViewState())
    assert next(box.gist for box in view.boxes if box.name == "generator/fc0") == "dense 8, relu"


def test_the_details_of_a_large_graph_wait_for_no_count(monkeypatch):
    def labels():
        details = viewer_of(logged("tf1.15/gan_ref_variables")).details(ViewState(selected="s:generator"))
        return {fact.label for fact in details.facts}

    small = labels()
    monkeypatch.setattr("tb_varhide.view.numbers._MOST_NODES_FOR_DETAILS", 100)
    assert small - labels() == {"Output shapes", "FLOPs", "Activation memory"}
