import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tb_varhide.drawing import render, write_dot
from tb_varhide.errors import VarhideError
from tb_varhide.view.model import Arrow, Box, Chip, Hidden, View

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def texts(svg):
    return [(element.text or "").strip() for element in ElementTree.fromstring(svg).findall(".//{*}text")]


class Layout:
    """DOT text as Graphviz lays it out, with boxes known by their first line."""

    def __init__(self, dot_text):
        done = subprocess.run(["dot", "-Tjson"], input=dot_text.encode(), capture_output=True, check=True)
        graph = json.loads(done.stdout)
        labels = [next(op["text"] for op in box["_ldraw_"] if "text" in op) for box in graph["objects"]]
        self.boxes = dict(zip(labels, graph["objects"], strict=True))
        self.frames = {label for label, box in self.boxes.items() if "nodes" in box}
        edges = [edge for edge in graph.get("edges", []) if edge["style"] != "invis"]
        self.arrows = {(labels[edge["tail"]], labels[edge["head"]]): edge for edge in edges}

    def position(self, label):
        return tuple(map(float, self.boxes[label]["pos"].split(",")))


def view_of(boxes, arrows=(), hidden=()):
    return View(list(boxes), list(arrows), None, [], list(hidden), [], [])


def box(name, **fields):
    return Box(key=name, name=name, label=name, **{"caption": "", "kind": "op"} | fields)


@pytest.fixture
def draw(cli, model):
    return lambda flags: Layout(cli.ok("draw", model, "-o", "-", *flags.split()).out)


@needs_dot
@pytest.mark.parametrize(
    ("name", "start"), [("m.png", b"\x89PNG"), ("m.PDF", b"%PDF"), ("m.dot", b"digraph")]
)
def test_the_extension_picks_the_format(cli, model, name, start):
    cli.ok("draw", model, "-o", name)
    assert Path(name).read_bytes().startswith(start)


@needs_dot
def test_the_picture_shows_calls_and_what_is_hidden(cli, graphs):
    cli.ok("draw", graphs / "tf1.15/gan_ref_variables", "-o", "gan.svg")
    shown = [text.replace("\xa0", " ") for text in texts(Path("gan.svg").read_bytes())]
    assert {"generator", "discriminator", "call 1 of 2", "call 2 of 2"} <= set(shown)
    assert "gradients" not in shown
    assert any(text.startswith("Hidden:") and "training ops" in text for text in shown)
    assert (
        ">gradients<" in cli.ok("draw", graphs / "tf1.15/gan_ref_variables", "-o", "-", "--keep-training").out
    )


@needs_dot
def test_the_false_arrow_is_drawn_only_on_request(draw):
    assert ("layer", "layer_1") not in draw("--depth 0 --fold never").arrows
    arrows = draw("--depth 0 --fold never --keep-variable-edges").arrows
    assert [arrows[ends]["style"] for ends in [("layer", "layer_1"), ("check", "sum"), ("a", "layer")]] == [
        "dashed",
        "dotted",
        "solid",
    ]


@needs_dot
def test_depth(draw):
    assert draw("--depth 1").frames == {"layer"}
    assert draw("--depth 2").frames == {"layer", "call_1", "call_2"}


@needs_dot
def test_direction(draw):
    down, right = draw("--depth 0"), draw("--depth 0 --direction right")
    assert down.position("a")[1] == down.position("b")[1] > down.position("sum")[1]
    assert right.position("a")[0] == right.position("b")[0] < right.position("sum")[0]


@needs_dot
def test_hiding_keeps_the_paths(draw):
    arrows = draw("--depth 0 --fold never --hide-op Cast --hide-box layer_1 --hide-control all").arrows
    assert set(arrows) == {("a", "layer"), ("layer", "sum"), ("b", "sum"), ("a", "check")}


def test_a_stream_gets_dot(cli, model):
    assert cli.ok("draw", model, "-o", "/dev/stdout").out.startswith("digraph")


def test_mistakes_are_named(cli, model):
    assert "did you mean 'layer'" in cli("draw", model, "-o", "m.dot", "--hide-box", "layr").error
    assert cli("draw", model, "-o", "m.jpg").error.startswith("m.jpg: ")
    assert not list(Path().glob("m.*"))


def test_without_graphviz_only_dot_is_written(cli, model):
    assert "apt install graphviz" in cli("draw", model, "-o", "m.svg", env={"PATH": "."}).error
    cli.ok("draw", model, "-o", "m.dot", env={"PATH": "."})
    assert [path.name for path in Path().glob("m.*")] == ["m.dot"]


@needs_dot
@pytest.mark.parametrize(
    "name",
    ["<img onerror=x>", '"];}', "&lt;&nope;", r"\N\G\n", "end\\", "it's ]]>", "层", "node", "__proto__"],
)
def test_any_name_is_drawn_as_text(name):
    inner = box(name, parent="frame", badge=name, chips=[Chip("weight", name)])
    frame = Box("frame", name, name, "", "scope", open=True)
    view = view_of(
        [frame, inner, box("b", caption=name)], [Arrow(name, "b", "data", name, 1)], [Hidden(name, {})]
    )
    shown = texts(render(write_dot(view), "svg", pytest.fail))
    assert shown.count(name) == 6
    assert f"Hidden: {name}." in shown


@needs_dot
def test_a_huge_name_is_drawn_whole():
    shown = texts(render(write_dot(view_of([box("x" * 40_000)])), "svg", pytest.fail))
    assert "".join(shown).count("x") == 40_000


@needs_dot
def test_boxes_that_share_weights_have_one_colour():
    modules = {"a": 0, "b": 0, "c": 1, "d": 25, "e": None}
    boxes = Layout(write_dot(view_of(box(name, module=number) for name, number in modules.items()))).boxes
    assert boxes["a"]["fillcolor"] == boxes["b"]["fillcolor"]
    assert len({drawn["fillcolor"] for drawn in boxes.values()}) == 4


@needs_dot
def test_a_hub_does_not_shape_the_layout():
    arrows = [Arrow("a", "b", "data", "", 1), Arrow("b", "c", "data", "", 1, hub=True)]
    layout = Layout(write_dot(view_of(map(box, "abc"), arrows)))
    assert layout.position("c")[1] == layout.position("a")[1]
    assert ("b", "c") in layout.arrows


@needs_dot
def test_loose_boxes_form_a_block():
    layout = Layout(write_dot(view_of(map(box, "abcdefghijkl"))))
    assert len({layout.position(name)[1] for name in layout.boxes}) > 1


@needs_dot
def test_a_failed_layout_gives_way_to_a_cheaper_one(tmp_path, monkeypatch):
    picky = tmp_path / "dot"
    picky.write_text(f'#!/bin/sh\ncase "$*" in *nslimit*) exec {shutil.which("dot")} "$@";; esac\nexit 9')
    picky.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    warnings = []
    assert "a" in texts(render(write_dot(view_of([box("a")])), "svg", warnings.append))
    assert "simpler layout" in warnings[0]
    with pytest.raises(VarhideError, match="syntax error"):
        render("digraph {", "svg", warnings.append)
