import itertools
from dataclasses import replace

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tb_varhide.view import ViewState
from tests.support import random_graphs
from tests.support.graphs import RUNS, built, logged, sketch
from tests.support.views import arrows, boxes, viewer_of


@pytest.mark.parametrize("run", RUNS)
def test_every_first_picture_is_small_and_shows_only_the_model(run):
    view = viewer_of(logged(run)).view(ViewState())
    assert 0 < len(view.boxes) <= 60
    assert not [box for box in view.boxes if box.kind == "variable"]
    assert not boxes(view).keys() & {
        "gradients",
        "gradient_tape",
        "adam",
        "Adam",
        "save",
        "init",
        "NoOp",
        "AddN",
    }
    assert {arrow.kind for arrow in view.arrows} <= {"data"}


def test_each_switch_on_a_shared_block():
    viewer = viewer_of(logged("tf2.1/sequential_shared"))

    def branches(first, second):
        return {("Input_A", first), ("Input_B", second), (first, "add"), (second, "add")}

    raw = viewer.view(ViewState(hide_variables=False, fold=False, depth=0))
    assert arrows(raw, "variable") == {("sequential", "sequential_1")}
    assert [arrow.label for arrow in raw.arrows if arrow.kind == "variable"] == ["100 tensors"]
    apart = viewer.view(ViewState(fold=False, depth=0))
    assert arrows(apart) == branches("sequential", "sequential_1")
    folded = viewer.view(ViewState(depth=1))
    assert arrows(folded) == branches("sequential/call_1", "sequential/call_2")
    module, call = boxes(folded)["sequential"], boxes(folded)["sequential/call_2"]
    assert (module.badge, call.label, call.badge, call.call) == ("x2", "sequential", None, 2)
    assert boxes(apart)["sequential_1"].badge == "call 2 of 2"
    assert boxes(apart)["sequential_1"].key == boxes(folded)["sequential/call_2"].key
    assert boxes(apart)["sequential_1"].module == boxes(apart)["sequential"].module is not None


def test_a_layer_graph_shows_each_call():
    view = viewer_of(logged("keras3/generator_twice_fit")).view(ViewState())
    assert arrows(view) == {("Input", "generator/call_1"), ("generator/call_1", "generator/call_2")}


def test_calls_in_one_scope_and_towers_are_marked():
    assert (
        boxes(viewer_of(logged("keras2/generator_twice_traced")).view(ViewState()))["model/generator"].badge
        == "x2"
    )
    towers = boxes(viewer_of(logged("tf1.15/towers")).view(ViewState()))
    assert {towers[f"tower_{i}"].badge for i in range(4)} == {"shares weights"}
    distinct = viewer_of(logged("keras3/generators_distinct_traced")).view(ViewState())
    assert {box.badge for box in distinct.boxes} == {None}


def test_weights_and_constants_are_chips():
    view = viewer_of(logged("tf1.15/scope_reentered")).view(ViewState(depth=9))
    assert [(chip.kind, chip.text) for chip in boxes(view)["scope/Mul"].chips] == [
        ("weight", "v"),
        ("constant", "2"),
    ]


def test_a_call_opens_on_its_body():
    viewer = viewer_of(logged("keras3/siamese_lstm_traced"))
    loop = "functional_1/encoder/call_2/lstm/while"
    assert boxes(viewer.view(ViewState(depth=4)))[loop].kind == "function"
    assert boxes(viewer.view(ViewState(depth=9)))[f"{loop}/lstm_cell/MatMul"].chips[0].shared


def unrolled(steps):
    lines = ["x Placeholder", "rnn/w VariableV2", "rnn/MatMul MatMul x rnn/w"]
    scopes = ["rnn", *(f"rnn_{step}" for step in range(1, steps))]
    lines += [f"{scope}/MatMul MatMul {before}/MatMul rnn/w" for before, scope in itertools.pairwise(scopes)]
    return viewer_of(sketch("\n".join(lines)))


def test_a_long_series_is_a_stack_that_opens_a_page_at_a_time():
    viewer = unrolled(150)
    module = boxes(viewer.view(ViewState()))["rnn"]
    assert (module.badge, module.open) == ("x150", False)
    (stack,) = [box for box in viewer.view(ViewState(opened=(module.key,))).boxes if box.kind == "stack"]
    assert stack.caption.startswith("150 calls")
    assert (stack.page.index, stack.page.count) == (0, 8)
    page = viewer.view(ViewState(opened=(module.key, stack.key), pages={stack.key: 1}))
    assert [box.caption for box in page.boxes if box.kind == "scope"] == [f"call {n}" for n in range(21, 41)]
    assert [(box.label, box.turns_to) for box in page.boxes if box.kind == "more"] == [
        ("20 earlier", 0),
        ("110 more", 2),
    ]
    assert nx.dag_longest_path_length(nx.DiGraph(arrows(page))) == 22


def test_a_selection_is_revealed_whichever_switches_it_was_made_under():
    viewer = unrolled(150)
    (hit,) = viewer.search(ViewState(fold=False), "^rnn_99/Mat").hits
    view = viewer.view(ViewState(selected=hit.key))
    assert boxes(view)["rnn/call_100/MatMul"].key == view.selected


@random_graphs.QUICK
@given(
    st.lists(
        st.tuples(st.sampled_from("abc"), st.lists(st.integers(1, 6), max_size=2)), min_size=17, max_size=120
    )
)
def test_grouping_never_draws_a_loop(steps):
    names = [f"{stem}_{number}" for number, (stem, _) in enumerate(steps)]
    inputs = [
        [names[number - back] for back in backs if back <= number] for number, (_, backs) in enumerate(steps)
    ]
    viewer = viewer_of(
        sketch("\n".join(f"{n} Add {' '.join(some)}" for n, some in zip(names, inputs, strict=True)))
    )
    first = viewer.view(ViewState())
    assert len(first.boxes) <= 60
    stacks = tuple(box.key for box in first.boxes if box.kind == "stack")
    for view in (first, viewer.view(ViewState(opened=stacks, pages=dict.fromkeys(stacks, 1)))):
        assert nx.is_directed_acyclic_graph(nx.DiGraph((arrow.source, arrow.target) for arrow in view.arrows))


@random_graphs.QUICK
@given(random_graphs.graphs(), st.booleans(), st.booleans(), st.booleans(), st.integers(0, 30))
def test_any_graph_gives_a_consistent_view(graph, hide_variables, fold, hide_training, pick):
    viewer, state = (
        viewer_of(graph),
        ViewState(hide_variables=hide_variables, fold=fold, hide_training=hide_training, depth=9),
    )
    view = viewer.view(state)
    keys = [box.key for box in view.boxes]
    assert len(set(keys)) == len(keys)
    closed = {box.key for box in view.boxes if not box.open}
    assert all({arrow.source, arrow.target} <= closed for arrow in view.arrows)
    assert all(box.parent in (None, *keys[:place]) for place, box in enumerate(view.boxes))
    if keys:
        key = keys[pick % len(keys)]
        assert viewer.view(replace(state, selected=key, trace="upstream", depth=0)).selected == key
        assert viewer.details(replace(state, selected=key)).name == view.boxes[pick % len(keys)].name
        assert viewer.view(replace(state, focus=key)).boxes
        assert key not in [box.key for box in viewer.view(replace(state, hidden_boxes=(key,))).boxes]


def test_a_hubs_arrows_stay_out_of_the_layout():
    lines = ["x Placeholder", "flag Placeholder"]
    names = ["x", *(f"step{chr(97 + i)}" for i in range(24))]
    lines += [f"{name} Select {before} flag" for before, name in itertools.pairwise(names)]
    view = viewer_of(sketch("\n".join(lines))).view(ViewState())
    hub = boxes(view)["flag"].key
    assert {arrow.source for arrow in view.arrows if arrow.hub} == {hub}
    assert sum(arrow.source == hub and not arrow.hub for arrow in view.arrows) <= 2


def test_an_estimators_housekeeping_stays_out_of_the_first_picture():
    def build(v1):
        data = v1.data.Dataset.from_tensor_slices([[1.0, 2.0]]).shuffle(2).repeat().batch(2).prefetch(1)
        x = v1.data.make_initializable_iterator(data).get_next()
        with v1.variable_scope("model", use_resource=True):
            y = v1.matmul(x, v1.get_variable("w", [2, 2]))
        v1.metrics.mean(v1.argmax(y, 1, name="mean/top"), name="mean/")
        v1.placeholder_with_default(False, [], "learning_phase")
        v1.report_uninitialized_variables()
        v1.group(v1.tables_initializer(), v1.global_variables_initializer())

    top = {box.label for box in viewer_of(built(build)).view(ViewState()).boxes if not box.parent}
    (pipeline,) = [label for label in top if label.endswith("dataset ops")]
    assert top - {label for label in top if "Iterator" in label} == {"model", pipeline}


def test_a_scope_that_also_has_a_weight_of_its_own_says_so():
    graph = sketch("""
        x Placeholder
        w VariableV2
        own VariableV2
        a/MatMul MatMul x w
        b/MatMul MatMul x w
        b/Mul Mul b/MatMul own
    """)
    drawn = boxes(viewer_of(graph).view(ViewState()))
    assert (drawn["a"].badge, drawn["b"].badge) == ("shares weights", "shares some weights")
