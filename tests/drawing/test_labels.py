import shutil
import string
import subprocess

import pytest

from tb_varhide.view.model import Box, Chip, Hidden
from tests.drawing.pictures import Svg, box, chain, drawn, view_of

AWKWARD = [
    "<img onerror=x>",
    '"];}',
    "&lt;&nope;",
    r"\N\G\n",
    "end\\",
    "it's ]]>",
    "层",
    "😀",
    "node",
    "a\nnode n0 1",
]


def named(name, number, **fields):
    return Box(f"k{number}", name, name, **{"caption": "", "kind": "op"} | fields)


@pytest.mark.parametrize("name", ["]", AWKWARD[0], AWKWARD[3]])
def test_a_name_is_text_wherever_it_stands(name):
    frame, inner = (
        named(name, 0, open=True),
        named(name, 1, parent="k0", badge=name, chips=[Chip("weight", name)]),
    )
    view = view_of([frame, inner, box("b", caption=name)], chain("k1", "b", label=name), [Hidden(name, {})])
    shown = Svg(view).texts()
    assert shown.count(name) == 6
    assert f"Hidden: {name}." in shown


def test_any_name_is_drawn():
    names = [*AWKWARD, *(sign * count for sign in string.punctuation for count in (1, 2, 3))]
    view = view_of(named(name, number) for number, name in enumerate([*names, "", " ", "\0\ufffe"]))
    assert {name.replace("\n", r"\n") for name in names} <= set(Svg(view).texts())
    if not shutil.which("dot"):
        pytest.skip("Graphviz reads the DOT text")
    plain = subprocess.run(["dot", "-Tplain"], input=drawn(view, "dot"), capture_output=True)
    assert (plain.returncode, plain.stderr) == (0, b"")


def test_a_huge_name_is_drawn_whole():
    assert "".join(Svg(view_of([box("x" * 40_000)])).texts()).count("x") == 40_000


def test_boxes_that_share_weights_have_one_colour_which_the_legend_names():
    modules = {"a": 0, "b": 0, "c": 1, "d": 25, "e": None}
    svg = Svg(view_of(box(name, module=number) for name, number in modules.items()))
    assert svg.fill("a") == svg.fill("b")
    assert len(set(map(svg.fill, modules))) == 4
    assert [text for text in svg.texts()[5:-1] if text] == ["Shared weights:", "a, b", "c", "d"]


def test_twelve_blocks_look_unlike_one_block_called_twelve_times():
    own = Svg(view_of([box("block", kind="block", open=False, repeats=12)]))
    shared = Svg(view_of([box("block", kind="module", open=False, badge="x12", module=0)]))
    assert own.texts() == ["block", "12 blocks, own weights", "Nothing is hidden."]
    assert "x12" in shared.texts()
    assert (own.sheets(), shared.sheets()) == (2, 0)
    assert own.fill("block") != shared.fill("block")


def test_how_boxes_train():
    view = view_of(
        [
            box("a", frozen=0.0, optimizers=["adam"]),
            box("b", frozen=0.62, optimizers=["adam"]),
            box("c", frozen=0.9999, optimizers=["sgd"]),
            box("d", frozen=1.0),
            box("e"),
        ]
    )
    svg = Svg(view, colour_by="optimizer")
    assert [text for text in svg.texts() if "trains" in text or "frozen" in text] == [
        "38% trains",
        "<1% trains",
        "frozen",
    ]
    assert svg.fill("a") == svg.fill("b") != svg.fill("c") != svg.fill("d") == svg.fill("e")
    assert {"Updated by:", "adam", "sgd"} <= set(svg.texts())

    svg = Svg(view, colour_by="trainable")
    assert svg.fill("b") == svg.fill("c")
    assert len(set(map(svg.fill, "abde"))) == 4


def test_the_footer_explains_only_the_signs_that_are_there():
    svg = Svg(view_of([box("scale", kind="op", chips=[Chip("constant", "2", shared=True)])]))
    assert svg.texts() == ["scale", "⇄ 2", "⇄ marks a shared constant.", "Nothing is hidden."]
