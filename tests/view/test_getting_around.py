import json

import pytest

from tb_varhide import VarhideError
from tb_varhide.view import ViewState
from tb_varhide.view.model import to_json
from tb_varhide.view.state import parse_state
from tests.support.graphs import built, logged
from tests.support.views import arrows, boxes, viewer_of


@pytest.fixture(scope="module")
def gan():
    return viewer_of(logged("tf1.15/gan_ref_variables"))


def test_details(gan):
    details = gan.details(ViewState(selected="n:discriminator_1/fc0/MatMul"))
    facts = {fact.label: fact.value for fact in details.facts}
    lists = {some.title: [link.name for link in some.links] for some in details.lists}
    assert facts["Original name"] == "discriminator_1/fc0/MatMul"
    assert facts["Output shapes"] == "?x8"
    assert lists["Inputs"] == ["generator/fc2/Relu"]
    assert lists["Hidden variables"] == ["discriminator/fc0/kernel"]
    assert lists["Shares weights with"] == ["discriminator/call_1/fc0/MatMul"]


def test_a_large_constant_is_described_and_never_sent():
    viewer = viewer_of(
        built(lambda v1: v1.add(v1.placeholder("int32"), v1.constant(list(range(100_000))), "sum"))
    )
    state = ViewState(selected="n:sum")
    assert boxes(viewer.view(state))["sum"].chips[0].text == "int32 100000"
    assert len(json.dumps([to_json(viewer.view(state)), to_json(viewer.details(state))])) < 2_000


def test_trace(gan):
    def lit(direction):
        view = gan.view(ViewState(selected="s:discriminator_1", trace=direction, depth=0))
        return {box.name for box in view.boxes if box.lit} - {"discriminator", "discriminator/call_2"}

    assert (lit("upstream"), lit("downstream")) == ({"generator"}, {"loss"})


def test_focus_shows_the_inside_and_its_neighbours(gan):
    view = gan.view(ViewState(focus="s:discriminator_1"))
    assert [crumb.label for crumb in view.breadcrumbs] == ["discriminator", "call_2"]
    layers = [f"discriminator/call_2/fc{i}" for i in range(3)]
    assert arrows(view) == set(zip(["generator", *layers], [*layers, "loss"], strict=True))


def test_a_highlighted_variable_gets_its_own_edges_back_and_no_others(gan):
    view = gan.view(ViewState(highlight="V:discriminator/fc1/kernel", depth=3))
    uses = {f"discriminator/call_{call}/fc1" for call in (1, 2)}
    assert arrows(view, "variable") == {("discriminator/fc1/kernel", use + "/MatMul") for use in uses}


def test_what_is_hidden_is_said_and_can_be_undone(gan):
    state = ViewState(hidden_ops=("Relu",), hidden_boxes=("s:generator/fc1",), depth=1)
    view = gan.view(state)
    assert ("generator/fc0", "generator/fc2") in arrows(view)
    undo = {key: value for hidden in view.hidden for key, value in hidden.undo.items()}
    assert undo == {"hideVariables": False, "hideTraining": False, "hiddenOps": [], "hiddenBoxes": []}
    assert gan.view(parse_state(json.dumps(undo))).hidden == []


def test_keys_from_an_old_link_are_ignored(gan):
    gone = ("s:gone", "m:gone", "k:n:gone", "p:", "nonsense")
    state = ViewState(
        opened=gone, closed=gone, hidden_boxes=gone, focus=gone[0], selected=gone[2], highlight="M:gone"
    )
    assert gan.view(state) == gan.view(ViewState())


@pytest.mark.parametrize(
    "text", ["", "[]", '{"fold": 1}', '{"opened": [1]}', '{"pages": {"a": "b"}}', "[" * 99_999]
)
def test_a_bad_state_is_refused(text):
    with pytest.raises(VarhideError, match="state"):
        parse_state(text)


def test_a_layer_that_only_borrows_lights_both_sides():
    view = viewer_of(logged("tf1.15/tied_weights")).view(ViewState(highlight="M:softmax", depth=0))
    assert {"softmax", "embed"} <= {box.name for box in view.boxes if box.lit}
