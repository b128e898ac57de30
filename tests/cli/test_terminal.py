import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tb_varhide


def test_a_terminal_gets_a_file_instead_of_the_graph(cli, model):
    shown = cli.on_terminal("rewrite", model).read_all()
    assert "wrote model.varhide.pbtxt" in shown
    assert "MatMul" not in shown
    assert "call_2" in Path("model.varhide.pbtxt").read_text()


def test_that_file_does_not_pass_for_an_event_file(cli, graphs):
    (events,) = (graphs / "tf1.15/sonnet_once").iterdir()
    cli.on_terminal("rewrite", events).read_all()
    assert os.listdir() == ["graph.varhide.pbtxt"]


def test_a_dash_prints_even_to_a_terminal(cli, model):
    assert "layer/call_2/MatMul" in cli.on_terminal("rewrite", model, "-o", "-").read_all()


@pytest.mark.parametrize(("env", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour(cli, env, has_colour):
    shown = cli.on_terminal("rewrite", "missing.pb", env=env).read_all()
    assert "missing.pb" in shown
    assert ("\x1b" in shown) == has_colour


def test_long_work_shows_a_bar_and_clears_it(cli, model):
    terminal = cli.on_terminal("rewrite", "-", "-o", "out.pb", stdin=subprocess.PIPE)
    assert "% |" in terminal.read_until("reading")
    with terminal.process.stdin as stdin:
        stdin.write(model.read_bytes())
    rows = [""]
    for row in terminal.read_all().split("\r\n"):
        rows.append("")
        for overprint in row.split("\r"):
            rows[-1] = overprint + rows[-1][len(overprint) :]
    assert any("layer (2 calls)" in row for row in rows)
    assert not any("%" in row for row in rows)


@pytest.mark.parametrize("words", [["rewrite", "-o", "out.pb"], ["inspect"], ["draw", "-o", "-"]])
def test_names_cannot_drive_the_terminal(cli, model, words):
    model.write_text(model.read_text().replace("layer", r"la\033[2Jyer"))
    result = cli.ok(*words, model)
    assert r"\x1b[2Jyer" in result.out + result.err
    assert "\x1b" not in result.out + result.err


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp437", "utf-8"])
def test_the_report_is_readable_in_any_encoding(cli, graphs, encoding):
    process = cli.start("inspect", graphs / "tf1.15/gan_ref_variables", env={"PYTHONIOENCODING": encoding})
    text = process.communicate()[0].decode(encoding)
    assert ("├─ " if encoding in ("cp437", "utf-8") else "|- ") in text
    assert "\\" not in text


def test_printing_a_report_works_in_any_encoding(graphs, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    print(tb_varhide.inspect(graphs / "tf1.15/gan_ref_variables"), flush=True)
    assert b"|- " in stream.buffer.getvalue()


def test_a_name_that_the_encoding_lacks_is_escaped(cli, model):
    model.write_text(model.read_text().replace("layer", "é模"), "utf-8")
    process = cli.start("inspect", model, env={"PYTHONIOENCODING": "cp1252"})
    assert "é\\u6a21" in process.communicate()[0].decode("cp1252")
