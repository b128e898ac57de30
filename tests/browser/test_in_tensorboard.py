"""The tab as a guest in TensorBoard's page: URL, theme, frame, keyboard and new runs."""

import pytest
from playwright.sync_api import expect

from tests.browser import logs
from tests.browser.server import tensorboard
from tests.browser.tab import Tab, rect_of

SHARED_BLOCK = "tf2.1/sequential_shared/train"


def brightness(tab):
    channels = "canvas => getComputedStyle(canvas.ownerDocument.body).backgroundColor.match(/\\d+/g)"
    return sum(map(int, tab.canvas.evaluate(channels))) / 3 / 255


@pytest.mark.slow
def test_the_url_brings_the_same_view_back(shell_tab):
    tab = shell_tab.open("pipeline")
    tab.choose("Run", SHARED_BLOCK)
    tab.switch("Hide variable edges", False)
    tab.switch("Fold reused scopes", False)
    tab.toggle("sequential_1")
    tab.choose("Direction", "right")
    tab.go_to("^add$")
    view = tab.names(), tab.arrows(), tab.selected()

    tab.page.get_by_role("tab", name="graphs").click()
    tab.page.get_by_role("tab", name="varhide").click()
    tab.page.reload()
    tab.settle()
    assert (tab.names(), tab.arrows(), tab.selected()) == view
    expect(tab.root.get_by_label("Direction")).to_have_value("right")
    expect(tab.root.get_by_label("Fold reused scopes")).not_to_be_checked()


@pytest.mark.slow
def test_a_visit_to_another_tab_changes_neither_the_picture_nor_the_link(shell_tab):
    tab = shell_tab.open("tf1.15/gan_ref_variables")
    for button in ("Sharing", "Zoom in", "Zoom in"):
        tab.press(button)
    place, link = tab.rect("generator"), tab.link()
    for come_back in (tab.page.get_by_role("tab", name="varhide").click, tab.page.go_back):
        tab.page.get_by_role("tab", name="graphs").click()
        expect(tab.page.locator("iframe[src*=varhide]")).to_be_hidden()
        tab.rest()
        come_back()
        expect(tab.page.locator("iframe[src*=varhide]")).to_be_visible()
        assert (tab.rest().rect("generator"), tab.link()) == (place, link)


def test_a_link_pasted_into_an_open_tab_is_followed(tab):
    tab.open("pipeline").visit(SHARED_BLOCK, fold="false")
    expect(tab.box("sequential_1")).to_be_visible()


def test_nonsense_in_the_url_is_ignored(tab):
    tab.open("pipeline", fold="maybe", opened="{", pages='{"a": -1}', direction="up", selected="gone")
    assert tab.names() == {node.name for node in logs.pipeline().node}
    expect(tab.root.get_by_label("Fold reused scopes")).to_be_checked()


@pytest.mark.slow
def test_both_themes_follow_tensorboard_and_are_accessible(shell_tab):
    tab = shell_tab.open("tf1.15/gan_ref_variables")
    tab.root.get_by_text("Hide op types").click()
    tab.root.get_by_text("Keyboard").click()
    tab.press("Sharing")
    tab.go_to("discriminator/call_1/fc0/MatMul")
    expect(tab.details.get_by_role("list", name="Inputs")).to_be_visible()
    expect(tab.sharing.get_by_role("searchbox")).to_be_visible()
    tab.search("a")
    assert brightness(tab) > 0.9
    assert tab.serious_accessibility_findings() == []

    tab.page.get_by_role("button", name="light or dark theme").click()
    tab.page.get_by_role("menuitem", name="Dark").click()
    expect(tab.root.locator("html")).to_have_class("dark")
    tab.search("fc")
    assert brightness(tab) < 0.2
    assert tab.serious_accessibility_findings() == []


def test_a_notebooks_narrow_frame_keeps_the_picture_and_every_control(shell_tab):
    shell_tab.page.set_viewport_size({"width": 520, "height": 800})
    tab = shell_tab.open(SHARED_BLOCK)
    assert tab.sight().width > 500
    assert tab.sight().contains(rect_of(tab.canvas.locator(".scene")))
    assert tab.canvas.evaluate("() => document.documentElement.scrollWidth <= innerWidth")

    tab.switch("Fold reused scopes", False)
    tab.select("sequential_1")
    expect(tab.details).to_be_in_viewport(ratio=1)
    tab.press("More options")
    expect(tab.root.get_by_label("Direction")).to_be_in_viewport()
    assert tab.serious_accessibility_findings() == []


def test_the_keyboard_alone_searches_moves_opens_traces_and_hides(tab):
    tab.open(SHARED_BLOCK).type_keys("/")
    tab.page.keyboard.type("Input_B")
    tab.type_keys("Enter")
    expect(tab.box("Input_B")).to_have_attribute("aria-selected", "true")

    tab.type_keys("Tab", "Tab")
    expect(tab.canvas).to_be_focused()
    tab.type_keys("ArrowDown")
    assert tab.selected() == {"sequential/call_2"}
    tab.type_keys("Enter")
    expect(tab.box("sequential/call_2")).to_have_attribute("aria-expanded", "true")
    tab.type_keys("Enter", "u")
    assert {"Input_A", "Input_B"} & tab.names(".lit") == {"Input_B"}
    tab.type_keys("u", "f")
    assert "Input_A" not in tab.names()
    tab.type_keys("Backspace", "Backspace")

    visited = set()
    for _ in tab.names():
        tab.type_keys("n")
        visited |= tab.selected()
    assert visited == tab.names()
    last = tab.selected()
    tab.type_keys("h")
    assert visited - tab.names() == last


def test_an_empty_logdir_says_how_to_log_and_then_follows_what_is_logged(page, tmp_path):
    with tensorboard(tmp_path, "--reload_interval", "1") as address:
        tab = Tab(page, address, in_shell=True).visit().settle()
        for way in (
            "tb_varhide.log_model(model, logdir)",
            "tb_varhide.GraphLogger(logdir)",
            "tf.summary.graph",
            'tb_varhide.log_model(module, "logs", example)',
            "add_graph",
        ):
            expect(tab.root.get_by_text(way)).to_be_visible()
        assert tab.serious_accessibility_findings() == []

        logs.write_run(tmp_path / "first", logs.chain(["x", "old"]))
        expect(tab.box("old")).to_be_visible()

        logs.write_run(tmp_path / "second", logs.chain(["x", "other"]))
        logs.write_run(tmp_path / "first", logs.chain(["x", "new"]), wall_time=2.0)
        expect(tab.box("new")).to_be_visible()
        tab.choose("Run", "second")
        assert tab.arrows() == {("x", "other")}
        page.close()
