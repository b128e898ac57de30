"""`scope`, `open` and `closed`."""

import pytest

import tb_varhide
from tb_varhide.drawing import framed
from tb_varhide.errors import VarhideError
from tb_varhide.view import ViewState
from tests.drawing.pictures import Svg, box, view_of
from tests.support.graphs import sketch
from tests.support.views import boxes, viewer_of


@pytest.fixture(scope="module")
def viewer():
    """Four like blocks of two layers each, and a head whose layer has the name of one of theirs."""
    lines, source = ["x Placeholder"], "x"
    for name in [*(f"net/block_{n}/{part}" for n in range(4) for part in ("up", "down")), "head/down"]:
        lines += [f"{name}/w VariableV2", f"{name}/product MatMul {source} {name}/w"]
        lines.append(f"{name}/out {'Tanh' if name == 'head/down' else 'Relu'} {name}/product")
        source = f"{name}/out"
    return viewer_of(sketch("\n".join(lines)))


@pytest.fixture
def drawn(viewer):
    def names(scope=None, opened=(), closed=(), depth=None):
        view = viewer.view(framed(viewer, ViewState(depth=depth), scope, opened, closed))
        return {name for name, some in boxes(view).items() if some.kind not in ("outside", "more")}

    return names


@pytest.mark.parametrize("name", ["net/block_2", "net.block_2", "block_2", "/net/block_2/"])
def test_a_scope_is_drawn_alone(drawn, name):
    assert drawn(name) == {"net/block_2/up", "net/block_2/down"}


def test_depth_counts_from_the_scope(drawn):
    assert drawn("block_2", depth=0) == {"net/block_2/up", "net/block_2/down"}
    assert "net/block_2/up/product" in drawn("block_2", depth=1)


def test_opening_a_box_opens_those_around_it_and_turns_to_its_page(drawn):
    assert "net/block_2/up/product" in drawn(opened=["block_2.up"])
    assert "net/block_0/up/product" in drawn(opened=["up"])
    assert "head/down/out" in drawn(opened=["Tanh"], depth=0)


def test_closing_has_the_last_word(drawn):
    names = drawn("block_1", opened=["up", "down"], closed=["down"])
    assert "net/block_1/up/product" in names and "net/block_1/down/product" not in names


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"scope": "blok_2"}, "no box has the name or class 'blok_2'; did you mean 'block_2'"),
        ({"opened": ["own"]}, "no box has the name or class 'own'"),
        ({"scope": "block_1", "closed": ["head"]}, "no box in 'block_1' has"),
        ({"scope": "down"}, "'down' could be head/down, net/block_0/down"),
        ({"scope": "x"}, "'x' has no inside"),
    ],
)
def test_mistakes_are_named(drawn, options, cause):
    with pytest.raises(VarhideError, match=cause):
        drawn(**options)


@pytest.mark.parametrize("options", [{"open": [int]}, {"scope": 0}, {"title": 3}])
def test_names_and_titles_are_text(options):
    with pytest.raises(VarhideError, match="text"):
        tb_varhide.draw(sketch("x Placeholder"), **options)


def test_a_title_is_on_the_page_and_notes_can_be_left_off():
    title = "A <very> long title, which is wider than its only box"
    svg = Svg(view_of([box("a", module=0)]), title=title, notes=False)
    assert svg.texts() == [title, "a", "Shared weights:", "a"]
    left, top, width, _ = map(float, svg.root.get("viewBox").split())
    x, y, length = (float(svg.root.find(".//{*}text").get(name)) for name in ("x", "y", "textLength"))
    assert left < x < x + length < left + width and top + 17 < y < 0
