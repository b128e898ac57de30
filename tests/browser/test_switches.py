"""What each switch takes out of the picture, and how it comes back."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser import logs
from tests.browser.server import tensorboard
from tests.browser.stock_tab import open_stock_tab, stock_arrows
from tests.browser.tab import Tab

# The model is `block(Input_A) + block(Input_B)`.
SHARED_BLOCK = "tf2.1/sequential_shared/train"
FALSE_ARROW = ("sequential", "sequential_1")


def two_branches(first, second):
    return {("Input_A", first), ("Input_B", second), (first, "add"), (second, "add")}


def test_the_false_arrow_goes_and_the_calls_fold(shell_tab):
    tab = shell_tab.open(SHARED_BLOCK, hideVariables="false", fold="false")
    assert tab.arrows() == two_branches("sequential", "sequential_1") | {FALSE_ARROW}
    assert tab.arrows(".variable-edge") == {FALSE_ARROW}
    assert tab.rect("sequential").bottom < tab.rect("sequential_1").top

    tab.switch("Hide variable edges", True)
    assert tab.arrows() == two_branches("sequential", "sequential_1")
    assert tab.rect("sequential").centre[1] == pytest.approx(tab.rect("sequential_1").centre[1], abs=1)

    tab.switch("Fold reused scopes", True)
    assert tab.arrows() == two_branches("sequential/call_1", "sequential/call_2")
    assert tab.rect("sequential").contains(tab.rect("sequential/call_1"))
    assert tab.rect("sequential").contains(tab.rect("sequential/call_2"))


def test_a_variable_edge_has_a_style_of_its_own(tab):
    tab.open(SHARED_BLOCK, hideVariables="false", fold="false")
    style = "line => [getComputedStyle(line).stroke, getComputedStyle(line).strokeDasharray]"
    data = tab.canvas.locator("[data-source=Input_A] .line").evaluate(style)
    variable = tab.canvas.locator("[data-source=sequential][data-target=sequential_1] .line").evaluate(style)
    assert data[0] != variable[0]
    assert data[1] != variable[1]


def test_a_layer_called_twice_is_a_chain_of_two_calls(tab):
    tab.open("keras3/generator_twice_fit/train")
    assert tab.arrows() == {("Input", "generator/call_1"), ("generator/call_1", "generator/call_2")}


def test_the_canvas_is_busy_from_the_click_itself(tab):
    tab.open(SHARED_BLOCK)
    busy = tab.root.get_by_label("Fold reused scopes").evaluate(
        "input => { input.click(); return document.querySelector('[aria-busy]').ariaBusy; }"
    )
    assert busy == "true"
    assert "sequential_1" in tab.settle().names()


def test_training_ops_are_hidden_until_one_click_brings_them_back(tab):
    tab.open("tf1.15/gan_ref_variables")
    training = {"gradients", "Adam", "save"}
    assert {"generator", "discriminator", "loss"} <= tab.names()
    assert not training & tab.names()

    tab.status.get_by_role("button", name="training").click()
    assert training <= tab.settle().names()
    expect(tab.root.get_by_label("Hide training ops")).not_to_be_checked()


def test_a_control_edge_goes_only_when_all_are_hidden(tab):
    tab.open("pipeline")
    assert tab.arrows(".control-edge") == {("check", "error")}
    tab.choose("Control edges", "all")
    assert ("check", "error") not in tab.arrows()


def test_hiding_an_op_type_keeps_the_paths_through_it(tab):
    before = tab.open("pipeline").arrows()
    tab.root.get_by_text("Hide op types").click()
    tab.switch("Cast", True)
    assert not {"cast", "target"} & tab.names()
    assert tab.arrows(".bridged") == {("image", "scores"), ("label", "error")}

    tab.status.get_by_role("button", name="Cast").click()
    assert tab.settle().arrows() == before


def test_hiding_a_box_keeps_the_path_through_it(tab):
    before = tab.open("pipeline").arrows()
    tab.select("scores")
    tab.press("Hide")
    assert tab.arrows() == before - {("cast", "scores"), ("scores", "error")} | {("cast", "error")}

    tab.status.get_by_role("button").click()
    assert tab.settle().arrows() == before


def test_hidden_boxes_are_listed_as_they_were_seen_and_come_back_one_at_a_time(tab):
    tab.open("tf1.15/sonnet_chained").select("main_module/call_2")
    tab.press("Hide")
    tab.select("output")
    tab.press("Hide")
    tab.page.reload()
    tab.switch("Fold reused scopes", False)
    tab.status.get_by_role("button", name="main_module/call_2").click()
    assert "main_module_2" in tab.settle().names()
    assert "output" not in tab.names()


def test_many_paths_through_a_hidden_op_meet_in_a_small_junction(tab):
    tab.open("crossing", hiddenOps='["ConcatV2"]')
    assert len(tab.arrows()) == 12
    assert all("junction" in arrow for arrow in tab.arrows())
    assert tab.rect("junction").width < 20


@pytest.mark.parametrize(
    ("flags", "with_tensorflow"),
    [(["--load_fast", "false"], True), (["--load_fast", "true", "--path_prefix", "/some/prefix"], False)],
    ids=["slow loader with TensorFlow", "fast loader under a prefix"],
)
@pytest.mark.slow
def test_the_tab_works_however_tensorboard_is_started(page, flags, with_tensorflow):
    requested = []
    page.on("request", lambda request: requested.append((request.frame.url, request.url)))
    with tensorboard(logs.FIXTURES / SHARED_BLOCK, *flags, with_tensorflow=with_tensorflow) as address:
        tab = Tab(page, address, in_shell=True).open()
        assert tab.arrows() == two_branches("sequential/call_1", "sequential/call_2")
        expect(tab.status).not_to_contain_text("simpler")
        page.close()
    ours = [url for frame, url in requested if "name=varhide" in frame]
    assert ours
    assert [url for url in ours if not url.startswith(address)] == []


@pytest.mark.slow
def test_the_stock_tab_draws_a_rewritten_logdir_without_the_false_arrow(page, tmp_path):
    source, rewritten = logs.FIXTURES / "tf2.1/sequential_shared", tmp_path / "rewritten"
    command = [sys.executable, "-m", "tb_varhide", "rewrite", source, "--fold", "never", "-o", rewritten]
    subprocess.run(command, check=True)
    real = two_branches("sequential", "sequential_1")
    for logdir, arrows in [(source, real | {FALSE_ARROW}), (rewritten, real)]:
        with tensorboard(logdir) as address:
            open_stock_tab(page, address)
            assert stock_arrows(page) == arrows
