"""Opening, searching, tracing, focusing and moving the camera."""

import pytest
from playwright.sync_api import expect

from tests.browser import logs
from tests.browser.tab import rect_of

SHARED_BLOCK = "tf2.1/sequential_shared/train"
# The model is `output = module(module(x))`, and the module is `matmul(x, w) + b`.
CHAINED = "tf1.15/sonnet_chained"


def test_a_box_opens_and_closes_in_place(tab):
    before = tab.open("keras3/generator_twice_fit/train").names()
    call = "generator/call_1"
    tab.toggle("generator")
    assert call not in tab.names()
    assert tab.arrows() == {("Input", "generator")}

    closed = tab.rect("generator")
    tab.box("generator").dblclick()
    assert tab.settle().names() == before
    assert tab.rect("generator").centre[0] == pytest.approx(closed.centre[0], abs=2)
    assert tab.rect("generator").top == pytest.approx(closed.top, abs=2)


def test_a_double_click_opens_a_box_that_the_details_come_to_cover(tab):
    call = "sequential/call_2"
    tab.open(SHARED_BLOCK).canvas.focus()
    while tab.rect(call).right < tab.sight().right - 100:
        tab.type_keys("Shift+ArrowLeft")
    tab.box(call).dblclick(delay=30)
    expect(tab.box(call)).to_have_attribute("aria-expanded", "true")


def test_a_box_closes_around_the_selection(tab):
    tab.open(CHAINED).go_to("call_2/MatMul")
    tab.press("Fit to screen")
    tab.toggle("main_module")
    assert tab.names() == {"x", "main_module", "output"}
    assert tab.selected() == {"main_module"}


def test_a_hit_is_revealed_and_centred_and_stays_when_the_selection_goes(tab):
    name = "sequential/call_2/dense_37/BiasAdd"
    assert name not in tab.open(SHARED_BLOCK).names()
    tab.go_to(r"call_2/dense_3[7]/BiasAdd$")
    assert tab.selected() == {name}
    assert tab.rect(name).centre == pytest.approx(tab.sight().centre, abs=2)

    tab.press("Close details")
    tab.switch("Hide training ops", False)
    assert name in tab.names()


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("main_module_2/MatMul", "main_module/call_2/MatMul"),
        ("^Placeholder$", "x"),
        ("module/b$", "main_module/call_1/add"),
    ],
    ids=["original name", "op", "variable"],
)
def test_search_finds_by(tab, query, found):
    expect(tab.open(CHAINED).search(query).first.locator(".name")).to_have_text(found)


def test_a_search_without_a_hit_says_so(tab):
    expect(tab.open(CHAINED).search("no(such")).to_have_count(0)
    expect(tab.root.get_by_role("search")).to_contain_text("Nothing matches")


def test_the_server_is_asked_to_index_before_the_first_key(tab):
    field = tab.open(CHAINED).root.get_by_role("combobox", name="Search")
    with tab.page.expect_response(lambda response: "/search?" in response.url) as asked:
        field.focus()
    assert (asked.value.ok, asked.value.url.endswith("&query=")) == (True, True)
    expect(field).to_have_attribute("aria-expanded", "false")


def test_details_give_facts_hidden_variables_and_links(tab):
    tab.open(CHAINED).go_to("call_2/MatMul")
    for text in ("main_module_2/MatMul", "transpose_a"):
        expect(tab.details).to_contain_text(text)
    expect(tab.details.get_by_role("list", name="Hidden variables")).to_contain_text("main_module/w")

    tab.details.get_by_role("list", name="Inputs").get_by_role("button", name="call_1/add").click()
    assert tab.settle().selected() == {"main_module/call_1/add"}


def test_a_variable_has_details_that_search_and_links_lead_to(tab):
    tab.open(CHAINED).go_to("main_module/w:0")
    expect(tab.details.get_by_role("heading", level=2)).to_have_text("main_module/w")
    tab.details.get_by_role("list", name="Used by").get_by_role("button", name="call_2/MatMul").click()
    assert tab.settle().selected() == {"main_module/call_2/MatMul"}
    tab.details.get_by_role("list", name="Hidden variables").get_by_role("button").click()
    tab.press("Light up its uses")
    assert {"main_module/call_1/MatMul", "main_module/call_2/MatMul"} <= tab.names(".lit")


def test_search_lists_what_is_hidden_as_hidden(tab):
    expect(tab.open("tf1.15/gan_ref_variables").search("ApplyAdam").first).to_contain_text("hidden")


def test_a_trace_lights_what_feeds_the_selection_or_what_it_feeds(tab):
    tab.open("pipeline").select("cast")
    tab.press("Trace upstream")
    assert tab.names(".lit") - {"cast"} == {"image"}
    tab.press("Trace downstream")
    assert tab.names(".lit") - {"cast"} == {"scores", "error"}
    assert tab.arrows(".lit") == {("cast", "scores"), ("scores", "error")}
    tab.press("Trace downstream")
    assert tab.names(".lit") == set()


def test_focus_draws_one_scope_and_breadcrumbs_lead_back(tab):
    whole = tab.open(SHARED_BLOCK).names()
    tab.select("sequential/call_2")
    tab.press("Focus")
    assert "Input_A" not in tab.names()
    crumbs = tab.root.get_by_role("navigation", name="Breadcrumbs").get_by_role("listitem")
    expect(crumbs).to_have_text(["Whole graph", "sequential", "call_2"])

    tab.press("Whole graph")
    assert tab.names() == whole


def test_a_hit_outside_the_focus_leaves_it(tab):
    tab.open(SHARED_BLOCK).select("sequential/call_2")
    tab.press("Focus")
    tab.go_to("^Input_A$")
    assert tab.selected() == {"Input_A"}
    assert ("Input_A", "sequential/call_1") in tab.arrows()


def test_a_switch_keeps_the_selection_where_it_is_on_screen(tab):
    tab.open(SHARED_BLOCK).select("sequential/call_2")
    tab.press("Zoom out")
    before, input_width = tab.rect("sequential/call_2"), tab.rect("Input_A").width
    tab.switch("Fold reused scopes", False)
    assert tab.selected() == {"sequential_1"}
    after = tab.rect("sequential_1")
    assert (after.centre[0], after.top) == pytest.approx((before.centre[0], before.top), abs=2)
    assert tab.rect("Input_A").width == pytest.approx(input_width, abs=1)


@pytest.mark.parametrize(("motion", "moves"), [("no-preference", True), ("reduce", False)])
def test_boxes_move_smoothly_unless_motion_is_reduced(tab, motion, moves):
    tab.page.emulate_media(reduced_motion=motion)
    tab.open(SHARED_BLOCK, fold="false")
    moving = tab.root.get_by_label("Hide variable edges").evaluate(
        """input => new Promise(resolve => {
            const canvas = document.querySelector("[aria-busy]");
            input.click();
            new MutationObserver(() => {
                if (canvas.ariaBusy === "true") return;
                resolve([...canvas.querySelectorAll("[data-name]")].some(box => box.getAnimations().length));
            }).observe(canvas, { attributeFilter: ["aria-busy"] });
        })"""
    )
    assert moving is moves


def test_dragging_pans_and_the_wheel_zooms_around_the_pointer(tab):
    tab.open("pipeline")
    goal = tab.rect("error").centre
    tab.box("image").hover()
    tab.page.mouse.down()
    tab.page.mouse.move(*goal, steps=4)
    tab.page.mouse.up()
    before = tab.rect("image")
    assert before.centre == pytest.approx(goal, abs=2)
    assert tab.selected() == set()

    tab.page.mouse.wheel(0, -200)
    body = tab.box("image").locator(".body").element_handle()
    grown = "([body, width]) => body.getBoundingClientRect().width > width * 1.1"
    tab.page.wait_for_function(grown, arg=[body, before.width])
    assert tab.rect("image").centre == pytest.approx(goal, abs=2)


def test_the_minimap_leads_to_any_part_of_the_picture(tab):
    last = logs.tall().node[-1].name
    tab.open("tall")
    assert not tab.sight().overlaps(tab.rect(last))
    minimap = tab.root.get_by_role("img", name="Minimap")
    minimap.locator(".spot").nth(-3).click(force=True)
    assert tab.sight().contains(tab.rect(last))
    assert rect_of(minimap.locator(".sight-marker")).contains(rect_of(minimap.locator(".spot").last))


def test_colour_by_device_and_by_op_type(tab):
    tab.open("pipeline")
    legend = tab.root.get_by_role("list", name="Colours")
    tab.choose("Colour by", "device")
    assert tab.colour("cast") == tab.colour("scores") != tab.colour("target")
    expect(legend).to_contain_text("GPU:0")
    tab.choose("Colour by", "op")
    assert tab.colour("cast") == tab.colour("target") != tab.colour("scores")
    expect(legend).to_contain_text("Softmax")


def test_the_flow_runs_down_or_to_the_right(tab):
    arrows = tab.open(CHAINED).arrows()
    assert all(tab.rect(source).bottom < tab.rect(target).top for source, target in arrows)
    tab.choose("Direction", "right")
    assert all(tab.rect(source).right < tab.rect(target).left for source, target in arrows)
    assert tab.overlapping_boxes() == []
    assert tab.cut_labels() == []


def test_the_graph_picker_offers_the_layer_graph(tab):
    tab.open("keras2/generator_twice_fit/train")
    picker = tab.root.get_by_label("Graph", exact=True)
    tab.choose("Graph", picker.get_by_role("option").filter(has_text="layers").get_attribute("value"))
    assert tab.arrows() == {("Input", "generator/call_1"), ("generator/call_1", "generator/call_2")}
