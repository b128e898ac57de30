import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.graphs import sketch

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz reads the DOT text")


def texts(svg):
    return [(element.text or "").strip() for element in ElementTree.fromstring(svg).findall(".//{*}text")]


class Layout:
    """DOT text as Graphviz lays it out, with boxes known by their first line."""

    def __init__(self, dot_text):
        done = subprocess.run(["dot", "-Tjson"], input=dot_text.encode(), capture_output=True, check=True)
        graph = json.loads(done.stdout)
        labels = [next(op["text"] for op in box["_ldraw_"] if "text" in op) for box in graph["objects"]]
        self.boxes = dict(zip(labels, graph["objects"], strict=True))
        self.frames = [label for label, box in zip(labels, graph["objects"], strict=True) if "nodes" in box]
        edges = [edge for edge in graph.get("edges", []) if edge["style"] != "invis"]
        self.arrows = {(labels[edge["tail"]], labels[edge["head"]]): edge for edge in edges}

    def position(self, label):
        return tuple(map(float, self.boxes[label]["pos"].split(",")))


@pytest.fixture
def draw(cli, model):
    return lambda flags: Layout(cli.ok("draw", model, "-o", "-", *flags.split()).out)


@pytest.mark.parametrize(
    ("name", "start"),
    [("m.png", b"\x89PNG"), ("m.PDF", b"%PDF"), ("m.html", b"<!doctype html>"), ("m.dot", b"digraph")],
)
def test_the_extension_picks_the_format_and_none_needs_a_program(cli, model, name, start):
    cli.ok("draw", model, "-o", name, env={"PATH": "."})
    assert Path(name).read_bytes().startswith(start)


def test_the_picture_shows_calls_and_what_is_hidden(cli, graphs):
    cli.ok("draw", graphs / "tf1.15/gan_ref_variables", "-o", "gan.svg")
    shown = [text.replace("\xa0", " ") for text in texts(Path("gan.svg").read_bytes())]
    assert {"generator", "x2"} <= set(shown)
    assert shown.count("discriminator") == 4  # the module, its calls, and its colour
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
    assert [draw(f"--depth {depth}").frames.count("layer") for depth in (0, 1, 2)] == [0, 1, 3]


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


def test_a_fold_on_request_is_drawn_also_from_the_rewritten_file(cli):
    graph = sketch("test/a Placeholder\ntest_1/b Placeholder\nadd AddV2 test/a test_1/b")
    Path("graph.pb").write_bytes(graph.SerializeToString())
    cli.ok("rewrite", "graph.pb", "--fold-scope", "test_1=test", "-o", "folded.pb")
    assert ">test_1<" in cli.ok("draw", "graph.pb", "-o", "-").out
    for words in ("folded.pb", "graph.pb --fold-scope test_1=test --fold never"):
        assert ">test_1<" not in cli.ok("draw", *words.split(), "-o", "-").out


@pytest.mark.parametrize("flags", ["", "--hide-control variables", "--hide-control none"])
def test_control_edges_go_and_stay_as_in_a_rewrite(cli, model, parse, flags):
    model.write_text(model.read_text().replace('input: "^check"', 'input: "^layer/w/read"'))
    rewritten = parse(cli.ok("rewrite", model, "--keep-variable-edges", *flags.split()).out)
    is_kept = any(source.startswith("^") for node in rewritten.node for source in node.input)
    drawn = cli.ok("draw", model, "-o", "-", "--keep-variable-edges", *flags.split()).out
    assert ("style=dotted" in drawn) == is_kept == ("variables" not in flags)


def test_colour_by_op_type(cli, model):
    assert "Shared weights" not in (drawn := cli.ok("draw", model, "-o", "-", "--colour-by", "op").out)
    assert ">Placeholder<" in drawn.splitlines()[-2]


def test_flags_choose_what_is_drawn(cli, graphs):
    flags = "--scope generator --depth 1 --closed fc1 --open fc0 --title Faker --no-notes"
    drawn = cli.ok("draw", graphs / "tf1.15/gan_ref_variables", "-o", "-", *flags.split()).out
    assert drawn.count(">MatMul<") == 2  # in fc0 and fc2
    assert ">Faker<" in drawn and ">loss<" not in drawn and "Hidden:" not in drawn
