"""Which boxes the first picture has, and what they say."""

import itertools

import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tb_varhide
from tb_varhide.model.stored import ModelGraph, VariableFacts
from tb_varhide.view import ViewState
from tests.support import random_graphs
from tests.support.graphs import logged, sketch
from tests.support.views import arrows, boxes, viewer_of


class Model:
    """A graph in which a layer is a scope with one op, as in a trace."""

    def __init__(self):
        self.lines, self.facts = ["x Placeholder"], {}

    def op(self, name, op, *inputs):
        self.lines.append(" ".join([name, op, *inputs]))
        return name

    def weight(self, name, shape=(4, 4), trainable=True):
        if name not in self.facts:
            self.facts[self.op(name, "VariableV2")] = VariableFacts(shape=shape, trainable=trainable)
        return name

    def layer(self, name, x, weights_of=None, **facts):
        return self.op(f"{name}/MatMul", "MatMul", x, self.weight(f"{weights_of or name}/kernel", **facts))

    def relu(self, name, x):
        return self.op(f"{name}/Relu", "Relu", x)

    @property
    def graph(self):
        return ModelGraph(sketch("\n".join(self.lines)), variables=self.facts)

    def view(self, **state):
        return viewer_of(self.graph).view(ViewState(**state))


def labels(view, parent=None):
    return [box.label for box in view.boxes if box.parent == parent]


def by_label(view):
    return {box.label: box for box in view.boxes}


def test_layers_stay_closed_and_the_ops_of_the_loss_are_one_box():
    model = Model()
    trunk = model.layer("dense_1", model.layer("dense", "x"))
    heads = [model.layer("dense_2", trunk), model.layer("dense_3", trunk)]
    for step, op in enumerate(["Exp", "Log", "Neg", "Abs"] * 4):
        heads = [model.op(f"{op}_{2 * step + side}", op, head) for side, head in enumerate(heads)]
    model.op("Mean", "Mean", model.op("add", "AddV2", *heads))
    model.op("gradients/add_grad/Reshape", "Reshape", "Mean")
    view = model.view()
    assert sorted(labels(view)) == ["dense", "dense_1", "dense_2", "dense_3", "loss", "x"]
    assert len(view.boxes) == 6
    opened = model.view(opened=(by_label(view)["loss"].key,))
    assert sum(box.kind == "op" for box in opened.boxes) == 34


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("W_conv{}", "b_conv{}"), ["conv0", "conv1"]),
        (("l{}_w", "l{}_b"), ["l0", "l1"]),
        (("Variable_1{}", "Variable_2{}"), ["MatMul_0", "MatMul_1"]),
    ],
)
def test_unscoped_ops_make_layers_around_their_weights(names, expected):
    model, x = Model(), "x"
    for n in range(2):
        x = model.op(f"MatMul_{n}", "MatMul", x, model.weight(names[0].format(n)))
        x = model.op(
            f"Relu_{n}", "Relu", model.op(f"add_{n}", "Add", x, model.weight(names[1].format(n), (4,)))
        )
    view = model.view()
    assert labels(view) == ["x", *expected]
    assert {(box.caption, box.detail) for box in view.boxes[1:]} == {("MatMul, Add, Relu", "20 parameters")}


def residual_net(name_of, widths):
    model, x = Model(), "x"
    for block, width in enumerate(widths):
        inner = model.layer(name_of(block, "dense", 2 * block), x, shape=(4, width))
        inner = model.relu(name_of(block, "re_lu", block), inner)
        inner = model.layer(name_of(block, "dense", 2 * block + 1) + "_out", inner, shape=(width, 4))
        x = model.op(f"add_{block}/add", "AddV2", x, inner)
    return model


def test_prefixes_make_blocks_that_take_in_their_unnamed_sums():
    def name_of(block, layer, _):
        return f"stage{block // 2 + 1}{'ab'[block % 2]}_{layer}"

    model = residual_net(name_of, range(5, 13))
    view = model.view(depth=0)
    assert labels(view) == ["x", "stage1", "stage2", "stage3", "stage4"]
    assert arrows(view) == set(itertools.pairwise(labels(view)))
    assert labels(model.view(depth=1), by_label(view)["stage2"].key)[0] == "stage2a_dense"


def test_default_names_are_cut_between_blocks_and_the_report_has_the_same():
    model = residual_net(lambda _, layer, number: f"{layer}_{number}", range(5, 21))
    blocks = [f"dense_{2 * block} … add_{block}" for block in range(16)]
    top = [box for box in model.view().boxes if box.parent is None]
    assert [box.name for box in top] == ["x", *blocks]
    assert {box.label for box in top[1:]} == {"residual block"}
    assert [box.open for box in top[1:]] == [True] + [False] * 15
    report = str(tb_varhide.inspect(model.graph.graph_def)).splitlines()
    assert len(report) < 30 and not any("32 modules each" in line for line in report if "like" not in line)


def test_blocks_with_their_own_weights_look_unlike_one_block_that_is_called_again():
    def stack(is_shared):
        model, x = Model(), "x"
        for n in range(12):
            block = f"block_{n}" if n else "block"
            for layer in ("up", "down"):
                x = model.layer(f"{block}/{layer}", x, f"block/{layer}" * is_shared)
        return model

    own = stack(False).view()
    assert [(box.label, box.repeats, box.badge) for box in own.boxes if box.repeats] == [("block", 12, None)]
    assert [box.label for box in own.boxes[2:]] == ["block", "up", "down", "11 more"]
    shared = stack(True).view()
    assert [(box.label, box.repeats, box.badge) for box in shared.boxes[1:]] == [("block", None, "x12")]

    found = stack(False).view(selected="n:block_7/down/MatMul")
    assert {"7 earlier", "block_7", "4 more"} <= by_label(found).keys()


def test_a_u_net_keeps_its_skips():
    model, x, skips, numbers = Model(), "x", [], itertools.count()

    def two(x):
        for n in itertools.islice(numbers, 2):
            x = model.relu(f"re_lu_{n}", model.layer(f"conv2d_{n}", x, shape=(4, n + 1)))
        return x

    for n in range(3):
        skips.append(two(x))
        x = model.op(f"pool_{n}/MaxPool", "MaxPool", skips[-1])
    x = two(x)
    for n in range(3):
        x = two(model.op(f"concatenate_{n}/concat", "ConcatV2", x, skips.pop()))
    view = model.view(depth=0)
    names = [box.name for box in view.boxes]
    assert len(names) == 8
    assert arrows(view) - set(itertools.pairwise(names)) == {(names[n], names[8 - n]) for n in (1, 2, 3)}


def test_steps_that_cannot_fold_say_which_module_they_call():
    model, x, results = Model(), "x", []
    for n in range(50):
        x = model.op(f"concat_{n}", "ConcatV2", x, model.op(f"token_{n}", "Placeholder"))
        x = model.op(f"Tanh_{n}", "Tanh", model.layer(f"cell_{n}" if n else "cell", x, "cell"))
        results.append(x)
    model.op("stack", "Pack", *results)
    view = model.view()
    assert by_label(view)["cell"].badge == "x50"
    assert len(view.boxes) == 4


def test_separate_paths_of_one_name_stay_apart():
    model = Model()
    for n in range(20):
        difference = model.op(f"sub_{n}", "Sub", model.op(f"in{'i' * n}", "Placeholder"))
        model.op(f"out{'o' * n}", "Identity", difference)
    reach = nx.transitive_closure(nx.DiGraph(arrows(model.view(focus=None, depth=1))))
    assert {end for end in reach["in"] if end.startswith("out")} == {"out"}


STEPS = st.tuples(
    st.sampled_from(["op", "op", "layer", "product", "input", "scope"]),
    st.sampled_from(["a", "b", "block1_", "block2_"]),
    st.lists(st.sampled_from([1, 1, 1, 2, 3, 5, 9]), min_size=1, max_size=2),
)


@settings(random_graphs.QUICK, max_examples=60)
@given(st.lists(STEPS, min_size=3, max_size=12), st.integers(1, 6), st.integers(0, 3))
def test_grouping_invents_no_path(steps, times, depth):
    model, made = Model(), ["x"]
    for number, (kind, stem, backs) in enumerate(steps * times):
        name, inputs = f"{stem}{kind}_{number}", [made[-min(back, len(made))] for back in backs]
        if kind == "input":
            made.append(model.op(name, "Placeholder"))
        elif kind in ("op", "scope"):
            made.append(model.op(name + "/Add" * (kind == "scope"), "Add", *inputs))
        else:
            name += "/MatMul" * (kind == "layer")
            made.append(model.op(name, "MatMul", inputs[0], model.weight(f"w{number}")))
    viewer = viewer_of(model.graph)
    true = nx.DiGraph((source, node.name) for node in model.graph.graph_def.node for source in node.input)
    true.add_nodes_from(made)

    view = viewer.view(ViewState())
    scene = viewer.scene(ViewState())[0]
    held = {
        box.key: {model_name for model_name in made if box.key in holders(scene, model_name)}
        for box in view.boxes
    }
    drawn = nx.DiGraph((arrow.source, arrow.target) for arrow in view.arrows)
    drawn.remove_nodes_from([box.key for box in view.boxes if box.kind == "more"])
    assert nx.is_directed_acyclic_graph(drawn)
    for start, end in nx.transitive_closure(drawn).edges:
        assert any(held[end] & nx.descendants(true, name) for name in held[start])


def holders(scene, name):
    box = scene.groups.locate("n:" + name)
    return [] if box is None else [scene.groups.key(entry) for entry in (box, *scene.groups.outwards(box))]


def test_what_is_frozen_and_what_is_copied():
    model = Model()
    online = model.layer("online/b", model.layer("online/a", "x", shape=(4, 12), trainable=False))
    target = model.layer(
        "target/b", model.layer("target/a", "x", shape=(4, 12), trainable=False), trainable=False
    )
    model.op("sub", "Sub", online, target)
    for layer in "ab":
        model.op(f"Assign_{layer}", "Assign", f"target/{layer}/kernel", f"online/{layer}/kernel")
    view = model.view()
    frozen = {name: boxes(view)[name].frozen for name in ("online", "online/b", "target", "sub")}
    assert frozen == {"online": 48 / 64, "online/b": 0, "target": 1, "sub": None}
    assert arrows(view, "copy") == {("online", "target")}


def test_only_the_network_that_is_trained_names_an_optimizer():
    drawn = boxes(viewer_of(logged("tf1.15/gan_ref_variables")).view(ViewState()))
    assert (drawn["generator"].optimizers, drawn["discriminator"].optimizers) == ([], ["Adam"])


@pytest.mark.parametrize("is_shared", [True, False])
def test_the_steps_of_a_frozen_graph_have_their_own_weights_only_if_their_constants_differ(is_shared):
    lines, x = ["x Placeholder", *(f"w{n} Const" for n in range(1 if is_shared else 30))], "x"
    for n in range(30):
        lines += [f"MatMul_{n} MatMul {x} w{0 if is_shared else n}", f"Tanh_{n} Tanh MatMul_{n}"]
        x = f"Tanh_{n}"
    _, row = viewer_of(sketch("\n".join(lines))).view(ViewState()).boxes
    assert (row.repeats, row.badge) == ((None, "shares constants") if is_shared else (30, None))


def test_a_scope_of_bookkeeping_around_one_module_stays_closed_and_names_it():
    model = Model()
    x = model.layer("embed", "x")
    inner = model.layer("rnn/cell_1", model.layer("rnn/cell", x), "rnn/cell")
    for name in ("read", "write", "stack", "count"):
        model.op(f"rnn/{name}/Exp", "Exp", model.op(f"rnn/{name}/Sub", "Sub", inner, x))
    model.layer("head", "rnn/stack/Exp")
    view = model.view()
    assert [box.label for box in view.boxes] == ["x", "embed", "rnn", "head"]
    assert by_label(view)["rnn"].badge == "holds cell x2"


def test_the_op_that_hands_on_a_result_is_not_drawn():
    model = Model()
    inner = model.layer("net/b", model.layer("net/a", "x"))
    model.layer("head", model.op("net/Identity", "Identity", inner))
    assert arrows(model.view()) == {("x", "net/a"), ("net/a", "net/b"), ("net/b", "head")}


def test_plumbing_is_left_out_and_said_to_be_and_outputs_have_their_names():
    graph = sketch("""
        x Placeholder
        two Const
        dead Mul two two
        Shape Shape x
        size Mul Shape two
        Reshape Reshape x size
        Identity Identity Reshape
        Identity_1 Identity Identity
        logits Identity Reshape
    """)
    view = viewer_of(graph).view(ViewState())
    assert [(box.label, box.kind) for box in view.boxes] == [
        ("x", "input"),
        ("Reshape", "op"),
        ("logits", "output"),
    ]
    assert "5 ops of plumbing" in [hidden.text for hidden in view.hidden]
    assert len(viewer_of(graph).view(ViewState(hide_training=False)).boxes) == 8


def test_a_graph_of_constants_is_drawn():
    view = viewer_of(sketch("a Const\nb Const\nadd Add a b\nmul Mul add b")).view(ViewState())
    assert arrows(view) == {("add", "mul")}
