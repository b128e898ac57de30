import pytest

import tb_varhide
from tb_varhide import VarhideError
from tests.support.graphs import LOGS, sketch

GRAPH = """
    a Placeholder
    left/scale Relu a
    right/cast Cast a
    sum AddV2 left/scale right/cast
"""


def test_a_live_model_is_written_or_displays_itself(tmp_path):
    keras = pytest.importorskip("keras")
    model = keras.Sequential([keras.Input([4]), keras.layers.Dense(2, name="head")])
    assert tb_varhide.draw(model, tmp_path / "model.svg") is None
    assert ">head<" in (tmp_path / "model.svg").read_text(encoding="utf-8")
    assert ">head<" in tb_varhide.draw(model)._repr_svg_()


def test_a_graph_of_a_path_is_chosen(tmp_path):
    tb_varhide.draw(LOGS, str(tmp_path / "gan.png"), run="tf1.15/gan_ref_variables", direction="right")
    assert (tmp_path / "gan.png").read_bytes().startswith(b"\x89PNG")


def test_the_options_are_those_of_the_command():
    def drawn(**options):
        return tb_varhide.draw(sketch(GRAPH), **options).svg

    assert ">scale<" in drawn(depth=1) and ">scale<" not in drawn(depth=0)
    assert ">right<" not in drawn(hide_boxes="right")
    assert ">cast<" not in drawn(depth=1, hide_ops=["Cast"])
    assert ">right<" not in drawn(depth=0, fold_scopes={"right": "left"})


def test_a_type_that_matches_nothing_is_warned_of():
    with pytest.warns(UserWarning, match="Casst"):
        tb_varhide.draw(sketch(GRAPH), hide_ops=["Casst"])


@pytest.mark.filterwarnings("error")
def test_what_a_reader_should_know_is_in_the_picture():
    assert "No variables found" in tb_varhide.draw(sketch(GRAPH)).svg


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"path": "model.jpg"}, "must end in .svg"),
        ({"path": "nowhere/model.svg"}, "nowhere/model.svg: "),
        ({"path": [[1.0]]}, "example_inputs="),
        ({"path": "model.svg", "interactive": True}, "must end in .html"),
        ({"direction": "up"}, "direction must be one of down, right"),
        ({"colour_by": "size"}, "colour_by must be one of module"),
        ({"depth": -1}, "depth must be a whole number"),
        ({"hide_boxes": ["lift"]}, "did you mean 'left'"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(VarhideError, match=cause):
        tb_varhide.draw(sketch(GRAPH), **options)
    assert not list(tmp_path.iterdir())
