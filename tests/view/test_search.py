"""Search finds all that the graph has, and a variable has details of its own."""

import json
import time

import pytest

from tb_varhide import VarhideError, limits
from tb_varhide.view import ViewState, search_index
from tb_varhide.view.patterns import Query, Texts
from tb_varhide.view.state import parse_state
from tests.support.graphs import logged, sketch
from tests.support.views import viewer_of


@pytest.fixture(scope="module")
def gan():
    return viewer_of(logged("tf1.15/gan_ref_variables"))


def hits(viewer, query):
    return viewer.search(ViewState(), query).hits


def drawn(viewer, query):
    return [hit.name for hit in hits(viewer, query) if "hidden" not in hit.note]


def lists_of(details):
    return {some.title: [link.name for link in some.links] for some in details.lists}


def test_boxes_are_found_by_name_original_name_op_and_variable(gan):
    assert drawn(gan, "call_2/fc[01]$") == ["discriminator/call_2/fc0", "discriminator/call_2/fc1"]
    assert drawn(gan, "^discriminator_1$") == ["discriminator/call_2"]
    assert drawn(gan, "^placeholder$") == ["real", "generator/noise"]
    uses = [f"discriminator/call_{call}/fc2/BiasAdd" for call in (1, 2)]
    assert drawn(gan, "discriminator/fc2/bias") == ["discriminator/fc2/bias", *uses]


def test_every_op_type_is_found_and_what_has_no_box_is_called_hidden(gan):
    for op in {node.op for node in logged("tf1.15/gan_ref_variables").graph_def.node}:
        assert hits(gan, f"^{op}$"), op
    assert [(hit.key, hit.note) for hit in hits(gan, "^save/SaveV2$")] == [(None, "hidden")]
    assert {hit.note for hit in hits(gan, "^ApplyAdam$")} == {"ApplyAdam, hidden"}
    assert [hit.note for hit in hits(gan, "^gradients$")] == ["scope, hidden"]


def test_every_name_that_the_details_show_is_found(gan):
    details = gan.details(ViewState(selected="n:discriminator_1/fc0/Relu"))
    names = [link.name for some in details.lists for link in some.links]
    assert any(name.startswith("gradients/discriminator/call_2/") for name in names)
    for name in names:
        assert name in [hit.name for hit in hits(gan, name)]


def test_an_empty_query_finds_nothing_and_changes_no_later_answer():
    viewer = viewer_of(sketch("x Placeholder\nfirst Relu x\nsecond Relu first"))
    assert (hits(viewer, ""), drawn(viewer, "relu")) == ([], ["first", "second"])


def test_the_empty_query_says_whether_names_are_left_to_index(monkeypatch):
    viewer = viewer_of(sketch("x Placeholder\nfirst Relu x"))
    monkeypatch.setattr(search_index, "_PART_SECONDS", 0)
    assert viewer.search(ViewState(), "").at_least
    assert drawn(viewer, "relu") == ["first"]
    monkeypatch.setattr(search_index, "_PART_SECONDS", 60)
    assert not viewer.search(ViewState(), "").at_least


def test_hidden_hits_are_listed_however_many_boxes_match():
    ops = "".join(f"\nstep_{i} Relu x" for i in range(100))
    found = viewer_of(sketch(f"x Placeholder{ops}\nstep_cast Cast x"))
    listed = found.search(ViewState(hidden_ops=("Cast",)), "step")
    assert (listed.total, listed.hits[-1].name, listed.hits[-1].note) == (101, "step_cast", "hidden")


def test_each_hidden_hit_offers_a_change_that_selects_it(gan):
    given = {"hiddenOps": ["Relu"], "hiddenBoxes": ["s:generator/fc1"]}
    for query in ("^save$", "^init$", "ApplyAdam", "fc0/Relu$", "^generator/fc1", "Adam/Assign$"):
        found = [hit for hit in gan.search(parse_state(json.dumps(given)), query).hits if hit.key is None]
        assert found, query
        for hit in found[:5]:
            view = gan.view(parse_state(json.dumps(given | hit.shown_by.undo)))
            assert [box.name for box in view.boxes if box.key == view.selected] == [hit.name]
    (hit,) = gan.search(parse_state(json.dumps(given)), "^generator/fc1/Relu$").hits
    assert hit.shown_by.text == "Show Relu and generator/fc1"


def test_a_tensors_name_leads_to_the_variable_and_its_details(gan):
    hit = hits(gan, "discriminator/fc0/kernel:0")[0]
    state = ViewState(selected=hit.key)
    uses = [f"discriminator/call_{call}/fc0/MatMul" for call in (1, 2)]
    view, details = gan.view(state), gan.details(state)
    assert view.variable == details.name == "discriminator/fc0/kernel"
    assert [box.name for box in view.boxes if box.key == view.selected] == uses[:1]
    assert lists_of(details)["Used by"] == uses


def test_a_variable_that_no_drawn_op_takes_has_details_too(gan):
    state = ViewState(selected=hits(gan, "discriminator/fc0/kernel/Adam:0")[0].key)
    assert (gan.view(state).selected, gan.details(state).name) == (None, "discriminator/fc0/kernel/Adam")


def test_an_op_does_not_share_weights_with_its_own_use():
    viewer = viewer_of(
        sketch("""
            x Placeholder
            w VariableV2
            in/MatMul MatMul x w
            out/transpose Transpose w
            out/MatMul MatMul in/MatMul out/transpose
        """)
    )
    details = viewer.details(ViewState(selected="n:out/transpose"))
    assert lists_of(details)["Shares weights with"] == ["in/MatMul"]


def test_any_text_is_a_query_and_a_match_stays_within_one_name():
    viewer = viewer_of(sketch("Linear[fc]/(x Placeholder\nfirst Relu\nsecond Relu"))
    assert drawn(viewer, "Linear[fc]")[0] == "Linear[fc]"
    assert drawn(viewer, "(x") == ["Linear[fc]/(x"]
    assert drawn(viewer, r"first[^z]second|first\ssecond") == []
    assert drawn(viewer, "(((a{999}){999}){999}){999}") == []


def test_a_plain_search_has_no_limit_on_time(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SEARCH_SECONDS", 0)
    assert drawn(viewer_of(sketch("fc.1/x Placeholder\nother Relu")), "^fc.1/x") == ["fc.1/x"]


def test_time_in_which_a_search_waits_does_not_count(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SEARCH_SECONDS", 0.1)
    matches = Query("first.*").matches(Texts(["first", *["other"] * 5_000, "first again"]))
    assert next(matches) == 0
    time.sleep(0.15)
    assert list(matches) == [5_001]


def test_a_search_has_bounded_cost(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SEARCH_SECONDS", 0.05)
    viewer = viewer_of(sketch(f"{'a' * 60}b Relu"))
    with pytest.raises(VarhideError, match="simpler pattern"):
        hits(viewer, "^(a|aa)+$")
    with pytest.raises(VarhideError, match="longer than"):
        hits(viewer, "a" * 5_000)
