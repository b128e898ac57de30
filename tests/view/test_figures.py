"""The inside of each kind of block is shown once, twins look alike, and a title says what a box does."""

import itertools

import pytest

from tb_varhide.analysis.blocks.op_names import is_attention, work_of
from tb_varhide.analysis.blocks.titles import indexed
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.stored import ModelGraph
from tb_varhide.view import ViewState
from tests.support.graphs import logged, sketch
from tests.support.views import arrows, boxes, viewer_of
from tests.view.test_first_picture import Model, by_label, labels


def bottleneck(model, name, x, width=4, weights_of=None):
    inner = x
    for layer in ("reduce", "mix", "widen"):
        inner = model.layer(
            f"{name}/{layer}", inner, weights_of and f"{weights_of}/{layer}", shape=(4, width)
        )
    return model.op(f"{name}/add", "AddV2", x, inner)


def network(model, name, x, stages=5):
    x = model.layer(f"{name}/stem", x)
    for stage, block in itertools.product(range(stages), range(3)):
        x = bottleneck(model, f"{name}/stage{stage}/block{block}", x, width=5 + stage)
    return x


def open_names(view):
    return [box.name for box in view.boxes if box.open]


def test_one_block_stands_for_those_of_all_stages():
    model = Model()
    network(model, "net", "x", stages=8)
    view = model.view()
    assert open_names(view) == ["net", "net/stage0", "net/stage0/block0 … block2", "net/stage0/block0"]
    assert labels(view, boxes(view)["net/stage0/block0"].key) == ["reduce", "mix", "widen", "+"]


@pytest.mark.parametrize("names", [("text", "image"), ("tower", "tower_1")])
def test_twins_look_alike(names):
    model = Model()
    model.op("sub", "Sub", *(network(model, name, "x") for name in names))
    first, second = (
        [name.partition("/")[2] for name in open_names(model.view()) if name.split("/")[0] == twin]
        for twin in names
    )
    assert first == second and "stage0/block0" in first


def test_a_block_that_is_called_again_shows_one_call_at_a_time():
    model, x = Model(), "x"
    for call in range(12):
        x = bottleneck(model, f"block_{call}" if call else "block", x, weights_of="block")
    view = model.view()
    assert (boxes(view)["block"].badge, open_names(view)) == ("x12", ["block", "block/call_1"])
    assert "11 more" in by_label(view)
    later = model.view(selected="n:block_7/mix/MatMul")
    assert {"7 earlier", "4 more"} <= by_label(later).keys() and "block/call_8" in open_names(later)


def test_two_like_blocks_are_a_row_unless_one_takes_more():
    def repeats(is_crossed):
        model = Model()
        x = model.layer("embed", "x")
        for name in ("block0", "block1"):
            other = "embed/MatMul" if is_crossed else x
            query, key = model.layer(f"{name}/query", x), model.layer(f"{name}/key", other)
            x = model.layer(f"{name}/out", model.op(f"{name}/mul", "Mul", query, key))
        return [box.repeats for box in model.view().boxes if box.repeats]

    assert (repeats(False), repeats(True)) == ([2], [])


def test_a_mask_makes_no_block_unlike_another():
    model = Model()
    x = model.layer("embed", "x")
    for number in range(4):
        if number == 0:
            x = model.op("block0/where", "SelectV2", model.op("block0/ExpandDims", "ExpandDims", "x"), x)
        x = bottleneck(model, f"block{number}", x)
    assert [box.repeats for box in model.view().boxes if box.repeats] == [4]


def test_a_u_net_has_levels_and_a_bottleneck():
    model, x, skips, numbers, sides = Model(), "x", [], itertools.count(), {}

    def at(side, node):
        sides[node] = side
        return node

    def two(x, side):
        for n in itertools.islice(numbers, 2):
            x = at(side, model.relu(f"re_lu_{n}", at(side, model.layer(f"conv2d_{n}", x, shape=(4, n + 1)))))
        return x

    for side in (64, 32, 16):
        skips.append(two(x, side))
        x = at(side // 2, model.op(f"pool_{side}/MaxPool", "MaxPool", skips[-1]))
    x = two(x, 8)
    for side in (16, 32, 64):
        x = at(side, model.op(f"up_{side}/Resize", "ResizeBilinear", x))
        x = two(at(side, model.op(f"concatenate_{side}/concat", "ConcatV2", x, skips.pop())), side)
    at(64, model.layer("head", x))
    graph = sketch("\n".join(model.lines))
    for node in (node for node in graph.node if node.name in sides):
        shape = node.attr["_output_shapes"].list.shape.add()
        for size in (1, sides[node.name], sides[node.name], 4):
            shape.dim.add(size=size)
    view = viewer_of(ModelGraph(graph, variables=model.facts)).view(ViewState(depth=0))
    names = ["x", "down 1", "down 2", "down 3", "bottleneck", "up 3", "up 2", "up 1", "head"]
    assert labels(view) == names
    assert arrows(view) - set(itertools.pairwise(names)) == {(f"down {n}", f"up {n}") for n in (1, 2, 3)}
    assert by_label(view)["bottleneck"].detail.startswith("1x8x8x4")


def test_attention_and_its_mask_are_named_when_written_out():
    model = Model()
    mask = model.op("Cast", "Cast", model.op("NotEqual", "NotEqual", "x"))
    query, key, value = (model.layer(name, "x") for name in ("query", "key", "value"))
    scores = model.op(
        "add", "AddV2", model.op("MatMul", "BatchMatMulV2", query, key), model.layer("bias", mask)
    )
    mixed = model.op("MatMul_1", "BatchMatMulV2", model.op("Softmax", "Softmax", scores), value)
    model.layer("out", model.op("Reshape", "Reshape", mixed))
    assert sorted(labels(model.view())) == ["attention", "bias", "key", "mask", "out", "query", "value", "x"]


@pytest.mark.parametrize(
    ("ops", "title"),
    [
        ("view gelu permute add dropout", "gelu, +"),
        ("AddV2 AddV2 Reshape", "+"),
        ("pow sum pow div", "normalize"),
        ("aten::transpose aten::view", "reshape"),
        ("mul neg exp add", "arithmetic"),
        ("Relu Mul Sub MaxPool Reshape", "Relu, MaxPool"),
    ],
)
def test_ops_are_named_for_those_that_do_the_work(ops, title):
    assert work_of(ops.split()) == title


@pytest.mark.parametrize(
    ("name", "op", "title"),
    [
        ("Softmax_3", "Softmax", "Softmax"),
        ("strided_slice", "StridedSlice", "slice"),
        ("top_5", "Softmax", "top_5"),
    ],
)
def test_a_lone_op_keeps_its_name_only_if_its_author_gave_it(name, op, title):
    view = viewer_of(sketch(f"x Placeholder\n{name} {op} x")).view(ViewState())
    assert boxes(view)[name].label == title


def test_a_softmax_before_a_product_is_no_attention():
    assert is_attention(["bmm", "softmax"]) and not is_attention(["softmax", "bmm"])


@pytest.mark.parametrize(
    ("path", "title"), [("features/3", "features.3"), ("net/layer1/0/3", "layer1.0.3"), ("3", "Conv2d #3")]
)
def test_no_title_is_a_bare_index(path, title):
    assert indexed("3", ModuleFacts(path, "Conv2d")) == title


@pytest.mark.parametrize("switches", [{}, {"fold": False}, {"fold": False, "hide_variables": False}])
def test_a_call_that_would_show_little_but_a_stack_stays_closed(switches):
    view = viewer_of(logged("tf2.1/sequential_shared")).view(ViewState(**switches))
    assert set(open_names(view)) <= ({"sequential"} if not switches else set())
