import random
import shutil

import pytest

from tb_varhide.errors import VarhideError
from tb_varhide.view import ViewState
from tb_varhide.view.model import Arrow
from tests.drawing.pictures import Svg, box, chain, view_of
from tests.support.graphs import logged
from tests.support.views import viewer_of

CASES = [(seed, ("down", "right")[seed % 2]) for seed in range(12)]


def tangle(seed):
    """Frames within frames, with headers of any length and arrows of every kind, which may close loops."""
    dice, boxes = random.Random(seed), []

    def fill(path, depth):
        for _ in range(dice.randint(1 if depth else 3, 4)):
            name, is_open = f"{path}b{len(boxes)}", depth < 2 and dice.random() < 0.4
            boxes.append(box(name, open=is_open, caption="x" * dice.randrange(40)))
            if is_open:
                fill(f"{name}/", depth + 1)

    fill("", 0)
    closed = [drawn.key for drawn in boxes if not drawn.open]
    arrows = [arrow for arrow in chain(*closed, label="?x7x7x512") if dice.random() < 0.85]
    for _ in range(len(closed) // 2):
        arrows += chain(*dice.sample(closed, 2), kind=dice.choice(["data", "variable", "control", "copy"]))
    return view_of(boxes, arrows)


def towers(seed):
    """Parallel calls, open or closed, whose boxes and arrows come in any order."""
    dice, boxes, arrows = random.Random(seed), [], []
    count, depth = dice.randint(2, 4), dice.randrange(3)
    for call in dice.sample(range(1, count + 1), count):
        tower = f"net/call_{call}"
        layers = [f"{tower}/dense_{number}" for number in range(depth)]
        before = [f"input_{call}", f"prepare_{call}"][: dice.randint(1, 2)]
        boxes += [box(tower, call=call, module=0, open=bool(layers)), *map(box, before + layers)]
        arrows += chain(*before, *layers or [tower], "loss")
    dice.shuffle(arrows)
    return count, view_of([box("net", open=True), box("loss"), *boxes], arrows)


@pytest.mark.parametrize(("seed", "direction"), CASES)
def test_every_arrow_joins_its_boxes_and_runs_through_no_box_header_or_label(seed, direction):
    view = tangle(seed)
    svg = Svg(view, direction)
    assert svg.crossed() == []
    assert len(svg.lines()) == len(view.arrows)
    for arrow in view.arrows:
        source, target = svg.area(arrow.source), svg.area(arrow.target)
        assert any(source.holds(line[:1], -3) and target.holds(line[-1:], -9) for line in svg.lines())


@pytest.mark.parametrize(("seed", "direction"), CASES[:8])
def test_parallel_calls_stand_in_order(seed, direction):
    count, view = towers(seed)
    svg = Svg(view, direction)
    areas = [svg.area(f"net/call_{call}") for call in range(1, count + 1)]
    sides = [
        side for a in areas for side in ((a.left, a.right) if direction == "down" else (a.top, a.bottom))
    ]
    assert sides == sorted(sides)


@pytest.mark.parametrize("run", ["tf2.1/sequential_shared/train", "tf1.15/gan_ref_variables"])
def test_no_arrow_runs_through_the_writing_of_a_logged_graph(run):
    assert Svg(viewer_of(logged(run)).view(ViewState())).crossed() == []


def test_a_copy_stands_beside_its_source():
    boxes = [box(name, open=True) for name in ("target", "online")]
    boxes += map(box, ["target/dense", "online/dense", "predictor", "loss"])
    flow = chain("online/dense", "predictor", "loss") + chain("target/dense", "loss")
    svg = Svg(view_of(boxes, [*flow, Arrow("online", "target", "copy", "moving average", 1)]))
    assert svg.area("online").top == pytest.approx(svg.area("target").top, abs=1)
    assert svg.area("online").right < svg.area("target").left
    assert "moving average" in svg.texts()


def test_loose_boxes_form_a_block():
    svg = Svg(view_of(map(box, "abcdefghijkl")))
    assert len({svg.area(name).top for name in "abcdefghijkl"}) == 3


def test_an_empty_view_is_drawn():
    assert Svg(view_of([])).texts() == ["Nothing is hidden."]


def test_a_failed_layout_gives_way_to_a_cheaper_one(tmp_path, monkeypatch):
    picky = tmp_path / "dot"
    picky.write_text(f'#!/bin/sh\ncase "$*" in *nslimit*) exec {shutil.which("dot")} "$@";; esac\nexit 9')
    picky.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    warnings = []
    assert "b0" in Svg(tangle(1), warn=warnings.append).texts()
    assert "simpler layout" in warnings[-1]

    picky.write_text("#!/bin/sh\necho out of memory >&2; exit 9")
    with pytest.raises(VarhideError, match="Graphviz failed: out of memory"):
        Svg(tangle(1))
