"""Files in and out."""

import struct
from xml.etree import ElementTree

import pytest
from google.protobuf import text_format
from playwright.sync_api import expect
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tests.browser import logs

SHARED_BLOCK = "tf2.1/sequential_shared/train"


def test_a_dropped_file_is_drawn(tab):
    tab.open("pipeline")
    transfer = tab.page.evaluate_handle(
        """text => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([text], "dropped.pbtxt"));
            return transfer;
        }""",
        str(logs.chain(["from", "to"])),
    )
    tab.canvas.dispatch_event("dragenter", {"dataTransfer": transfer})
    expect(tab.root.get_by_text("Drop a graph")).to_be_visible()
    tab.canvas.dispatch_event("drop", {"dataTransfer": transfer})
    assert tab.settle().arrows() == {("from", "to")}
    assert "dropped.pbtxt" in tab.root.get_by_label("Run", exact=True).input_value()


def open_file(tab, path):
    with tab.page.expect_file_chooser() as chooser:
        tab.press("Open file")
    chooser.value.set_files(path)
    tab.settle()


def test_the_open_button_takes_a_file(tab):
    open_file(tab.open("pipeline"), logs.FIXTURES / "tf1.15/synchronization.meta")
    assert {"meter/call_1", "meter/call_2"} <= tab.names()


def test_a_file_that_is_no_graph_is_named_and_the_picture_stays(tab, tmp_path, console_errors):
    notes = tmp_path / "notes.txt"
    notes.write_text("Remember the milk.")
    before = tab.open("pipeline").names()
    open_file(tab, notes)
    expect(tab.alert).to_contain_text("Cannot open notes.txt")
    assert tab.names() == before
    assert "upload" in console_errors.pop()


def test_the_svg_stands_alone_and_the_png_is_the_same_picture(tab):
    tab.open(SHARED_BLOCK)
    svg = ElementTree.parse(tab.download("Download SVG")).getroot()
    texts = {text.text for text in svg.iterfind(".//{*}text")}
    assert {"Input_A", "Input_B", "sequential", "x2"} <= texts
    call = svg.find(".//*[@data-name='sequential/call_1']/{*}rect")
    assert f"rgb{tuple(bytes.fromhex(call.get('stroke')[1:]))}" == tab.colour("sequential/call_1")

    png = tab.download("Download PNG").read_bytes()
    assert png.startswith(b"\x89PNG")
    size = [2 * float(svg.get(side)) for side in ("width", "height")]
    assert struct.unpack(">II", png[16:24]) == pytest.approx(size, abs=1)


def test_the_rewritten_graph_follows_the_switches(tab):
    tab.open("tf1.15/sonnet_chained")
    binary = tab.download("Download the rewritten graph as .pb").read_bytes()
    inputs = {node.name: node.input for node in GraphDef.FromString(binary).node}
    assert inputs["main_module/call_2/MatMul"] == ["main_module/call_1/add"]

    tab.switch("Fold reused scopes", False)
    text = tab.download("Download the rewritten graph as .pbtxt").read_text()
    inputs = {node.name: node.input for node in text_format.Parse(text, GraphDef()).node}
    assert inputs["main_module_2/MatMul"] == ["main_module_1/add"]
