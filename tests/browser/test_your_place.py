"""After any action, what the user was looking at is still in view, with nothing over it."""

import math

import pytest
from playwright.sync_api import expect

from tests.browser.tab import Tab, rects_of

MIDDLE = "block_co"  # of the run "blocks", far from its beginning


def is_in_the_clear(tab, name):
    covers = rects_of(tab.root.locator(".navigator > *, .panel"))
    return tab.sight().contains(tab.rect(name)) and not any(map(tab.rect(name).overlaps, covers))


def central(tab):
    closed = tab.canvas.locator(
        "[data-name]:not([aria-expanded=true], [data-name^=cast_])"
    )  # casts get hidden
    names = closed.evaluate_all("boxes => boxes.map(box => box.dataset.name)")
    middle = tab.sight().centre
    return min(zip((math.dist(rect.centre, middle) for rect in rects_of(closed)), names, strict=True))[1]


def look_at(tab, name):
    tab.go_to(f"^{name}$")
    tab.press("Close details")
    tab.canvas.focus()


def hide_op_type(tab, op):
    tab.root.get_by_text("Hide op types").click()
    tab.switch(op, True)


ACTIONS = {
    "direction": lambda tab: tab.choose("Direction", "right"),
    "op type": lambda tab: hide_op_type(tab, "Cast"),
    "switch": lambda tab: tab.switch("Hide training ops", False),
    "sharing": lambda tab: tab.press("Sharing"),
}


@pytest.mark.parametrize("selected", [True, False], ids=["selected", "central"])
def test_no_action_loses_the_place(tab, selected):
    tab.open("blocks").go_to(f"^{MIDDLE}$")
    if not selected:
        tab.press("Close details")
    for name, act in ACTIONS.items():
        looked_at = MIDDLE if selected else central(tab)
        act(tab)
        assert is_in_the_clear(tab, looked_at), name


def test_a_box_that_a_change_gathers_anew_stays_in_view(tab):
    look_at(tab.open("series"), "step_70")
    hide_op_type(tab, "Cast")
    assert is_in_the_clear(tab, "step_70")


def test_stepping_back_from_a_focus_selects_it_and_shows_it(tab):
    tab.open("blocks").go_to(f"^{MIDDLE}$")
    tab.press("Focus")
    tab.press("Whole graph")
    expect(tab.canvas).to_be_focused()
    assert tab.selected() == {MIDDLE}
    assert is_in_the_clear(tab, MIDDLE)


def test_the_keyboard_keeps_the_selection_clear_and_hiding_it_keeps_its_neighbours(tab):
    tab.open("tall", direction="right").canvas.focus()
    tab.type_keys(*["Shift+ArrowUp"] * 4)  # the row now runs under the minimap
    for _ in range(25):
        tab.type_keys("ArrowRight")
    assert is_in_the_clear(tab, *tab.selected())
    looked_at = central(tab)
    tab.type_keys("h")
    assert is_in_the_clear(tab, looked_at)


def test_a_clicked_box_moves_out_from_under_its_details(tab):
    tab.open("tall", direction="right")
    edge = tab.sight().right
    name = max((name for name in tab.names() if tab.rect(name).right < edge), key=lambda n: tab.rect(n).right)
    tab.select(name)
    assert is_in_the_clear(tab, name)


def test_a_phone_keeps_room_for_the_picture_with_everything_open(tab):
    tab.page.set_viewport_size({"width": 390, "height": 660})
    tab.open("tf1.15/gan_ref_variables").go_to("discriminator/call_1/fc0/MatMul")
    for button in ("Sharing", "More options"):
        tab.press(button)
        assert tab.sight().bottom - tab.sight().top > 200
        expect(tab.details).to_be_in_viewport(ratio=1)
    tab.page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    assert is_in_the_clear(tab, *tab.selected())


def test_with_a_trace_on_the_keys_pass_the_other_pages_of_a_stack(tab):
    tab.open("series").go_to("^step_70$")
    tab.press("Trace upstream")
    tab.canvas.focus()
    visited = []
    for _ in tab.names("") | {"one more"}:
        tab.type_keys("n")
        visited += tab.selected() or [None]
    assert set(visited) == tab.names()


def test_a_hidden_op_type_does_not_linger_in_a_run_without_it(tab):
    hide_op_type(tab.open("pipeline"), "Softmax")
    tab.choose("Run", "tall")
    expect(tab.status).not_to_contain_text("Softmax")
    assert "Softmax" not in tab.page.url


def test_back_returns_to_the_previous_focus_and_run_as_they_were(shell_tab):
    tab = shell_tab.open("blocks")
    tab.go_to(f"^{MIDDLE}$")
    tab.press("Zoom out")
    before = tab.rect(MIDDLE)
    tab.press("Focus")
    tab.choose("Run", "pipeline")
    tab.page.go_back()
    expect(tab.root.get_by_role("navigation", name="Breadcrumbs")).to_contain_text(MIDDLE)
    tab.page.go_back()
    expect(tab.box(MIDDLE)).to_be_visible()
    assert tab.settle().rect(MIDDLE).centre == pytest.approx(before.centre, abs=2)
    tab.page.go_forward()
    tab.page.go_forward()
    expect(tab.box("scores")).to_be_visible()


def test_a_link_holds_the_viewpoint_and_the_sharing_panel(tab, address):
    look_at(tab.open("blocks"), MIDDLE)
    tab.type_keys("Shift+ArrowLeft", "+")
    tab.press("Sharing")
    other = Tab(tab.page.context.new_page(), address)
    other.page.goto(tab.page.url)
    expect(other.settle().sharing).to_be_visible()
    assert vars(other.rect(MIDDLE)) == pytest.approx(vars(tab.rect(MIDDLE)), abs=2)


def test_a_frame_of_another_size_changes_neither_the_zoom_nor_the_link(tab):
    tab.open("blocks").go_to(f"^{MIDDLE}$")
    tab.press("Sharing")
    place, link = tab.rect(MIDDLE), tab.page.url
    for width, height in (600, 700), (90, 60), (1400, 900):
        tab.page.set_viewport_size({"width": width, "height": height})
        assert (tab.rest().rect(MIDDLE).width, tab.page.url) == (pytest.approx(place.width), link)
        assert width < 100 or tab.sight().contains(tab.rect(MIDDLE))
    assert tab.rect(MIDDLE) == place


def test_a_link_shows_its_selection_in_a_narrow_frame(tab, address):
    tab.open("tall", direction="right").select("ak")
    tab.press("Zoom in")
    tab.canvas.focus()
    tab.type_keys("n", "p")
    narrow = Tab(tab.page.context.new_page(), address)
    narrow.page.set_viewport_size({"width": 480, "height": 700})
    narrow.page.goto(tab.page.url)
    expect(narrow.details).to_be_visible()
    assert is_in_the_clear(narrow.rest(), "ak")


def test_a_switch_that_is_flipped_back_gives_the_same_picture_at_the_same_place(tab):
    look_at(tab.open("tf1.15/gan_ref_variables"), "discriminator/call_2/fc1/MatMul")
    tab.type_keys("+", "+")
    places = tab.places()
    for switch in ("Hide training ops", "Fold reused scopes", "Hide variable edges"):
        tab.switch(switch, False)
        tab.switch(switch, True)
        assert tab.places() == places, switch


def test_a_page_keeps_its_depth_and_hide_and_show_keep_the_place(tab):
    tab.open("stages").go_to("^high_1/up/Relu$")
    tab.canvas.focus()
    tab.type_keys("PageDown")
    assert "high_2/up/Relu" in tab.names()
    tab.go_to("^high_2/down$")
    places = tab.places()
    tab.press("Hide")
    assert places.keys() - tab.names() == {"high_2/down"}
    tab.status.get_by_role("button", name="high_2/down").click()
    assert tab.settle().places() == places


def test_no_switch_swaps_the_sides_of_two_inputs(tab):
    tab.open("tf2.1/sequential_shared/train")
    for switch in ("Hide variable edges", "Fold reused scopes", "Hide training ops"):
        tab.switch(switch, False)
        assert tab.rect("Input_A").right < tab.rect("Input_B").left, switch


def test_a_hidden_hit_offers_the_switch_that_shows_it(tab):
    tab.open("tf1.15/gan_ref_variables").search("^save/SaveV2$").get_by_text("Show training ops").click()
    assert tab.settle().selected() == {"save/SaveV2"}
    assert is_in_the_clear(tab, "save/SaveV2")
