"""Pictures by `pip install` alone. The layout itself is tested in frontend/tests."""

import re
import struct
import subprocess
import sys

import pytest

from tb_varhide.drawing import still
from tb_varhide.errors import VarhideError
from tb_varhide.view.model import Chip
from tests.drawing.pictures import Svg, box, chain, drawn, view_of

TIED = view_of([box("a", chips=[Chip("weight", "kernel 3×3", shared=True)]), box("b")], chain("a", "b"))  # noqa: RUF001


def test_an_empty_view_is_drawn():
    assert Svg(view_of([])).texts() == ["Nothing is hidden."]


def test_a_box_is_as_wide_as_its_letters():
    """In Arial a W is 0.944 em wide and an i 0.222, and an op's name is set at 13."""
    svg = Svg(view_of([box("W" * 100, kind="op"), box("i" * 100, kind="op")]))
    wide, narrow = (float(svg.body(letter * 100).get("width")) for letter in "Wi")
    assert wide - narrow == pytest.approx(100 * 13 * (0.944 - 0.222), abs=1)


def test_a_pdf_takes_no_font_from_the_machine():
    fonts = set(re.findall(rb"/BaseFont /\w+\+([\w-]+)", drawn(TIED, "pdf")))
    assert fonts and all(font.startswith((b"LiberationSans", b"Arial", b"Helvetica")) for font in fonts)


def test_a_png_of_a_vast_picture_is_scaled_down():
    width, _ = struct.unpack(">II", drawn(view_of([box("x" * 4_000)]), "png")[16:24])
    assert width == pytest.approx(16_000, abs=1)


def test_a_layout_that_runs_long_gives_way_to_a_cheaper_one(monkeypatch):
    monkeypatch.setattr(still, "_LAYOUT_SECONDS", 0.01)
    warnings = []
    assert {"a", "b"} <= set(Svg(TIED, warn=warnings.append).texts())
    assert warnings == [
        "this is a simpler layout; for the full one, drawing took more than 0.01 s; try a smaller depth"
    ]


def test_a_broken_engine_is_named_and_ends_only_its_own_process(tmp_path, monkeypatch):
    (tmp_path / "py_mini_racer.py").write_text("import os\nos.write(2, b'out of memory')\nos._exit(9)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(VarhideError, match="drawing failed: out of memory"):
        drawn(TIED, "svg")


def test_no_engine_is_loaded_into_the_process_that_draws():
    script = """
import sys
from tb_varhide import draw
from tests.support.graphs import sketch
assert ">x<" in draw(sketch("x Placeholder")).svg
assert not {"py_mini_racer", "vl_convert"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
