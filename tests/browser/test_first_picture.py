"""What a newcomer sees with no click."""

import pytest
from playwright.sync_api import expect

from tests.browser import logs
from tests.browser.tab import rect_of

MAX_BOXES = 60
# In CSS pixels, of a label that is set at 13.
SMALLEST_LABEL, LARGEST_LABEL = 10, 17


def label_size(tab, name):
    on_screen = "text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a"
    return tab.box(name).locator(".label").evaluate(on_screen)


@pytest.mark.slow
def test_every_fixture_draws_few_boxes_that_neither_overlap_nor_cut_their_labels(tab):
    folders = {file.parent for file in logs.FIXTURES.rglob("*tfevents*")}
    assert folders
    tab.open("lone")
    for run in sorted(folder.relative_to(logs.FIXTURES).as_posix() for folder in folders):
        tab.choose("Run", run)
        assert 0 < len(tab.names()) <= MAX_BOXES, run
        assert tab.overlapping_boxes() == [], run
        assert tab.cut_labels() == [], run
        assert tab.names(".variable") == set(), run
        assert "simpler" not in tab.status.inner_text(), run


def test_a_wrapper_scope_starts_open(tab):
    tab.open("keras3/siamese_batchnorm_traced")
    expect(tab.box("functional_1")).to_have_attribute("aria-expanded", "true")
    assert {"functional_1/encoder/call_1", "functional_1/encoder/call_2"} <= tab.names()


def test_calls_have_one_colour_and_need_a_badge_only_when_apart(tab):
    tab.open("tf2.1/sequential_shared/train")
    for fold, calls in [
        (True, ["sequential/call_1", "sequential/call_2"]),
        (False, ["sequential", "sequential_1"]),
    ]:
        tab.switch("Fold reused scopes", fold)
        assert tab.colour(calls[0]) == tab.colour(calls[1]) != tab.colour("add")
        for number, call in enumerate(calls, start=1):
            expect(tab.box(call).locator(".label")).to_have_text("sequential" if fold else call)
            expect(tab.box(call).locator(".badge")).to_have_text([] if fold else [f"call {number} of 2"])
        expect(tab.root.get_by_role("list", name="Colours")).to_contain_text("sequential")


def test_a_closed_module_gives_its_calls_and_parameters(tab):
    tab.open("tf1.15/sonnet_chained")
    tab.toggle("main_module")
    expect(tab.box("main_module").locator(".badge")).to_have_text("x2")
    expect(tab.box("main_module")).to_contain_text(f"{4 * 4 + 4} parameters")


def test_weights_and_constants_are_chips_on_their_consumer(tab):
    tab.open("tf1.15/scope_reentered")
    tab.go_to("Mul$")
    (name,) = tab.selected()
    expect(tab.box(name).locator(".chip.weight")).to_contain_text("v")
    expect(tab.box(name).locator(".chip.constant")).to_contain_text("2")
    assert not any(other.endswith(("/v", "/y")) for other in tab.names())


def test_an_arrow_gives_its_shape(tab):
    tab.open("keras3/generator_twice_fit/train")
    expect(tab.canvas.locator("[data-source=Input]")).to_have_text("?x8x8x3")


def test_a_tall_graph_starts_readable_at_its_input_and_fits_on_request(tab):
    first, *_, last = (node.name for node in logs.tall().node)
    tab.open("tall")
    assert label_size(tab, first) >= SMALLEST_LABEL
    assert tab.sight().contains(tab.rect(first))
    assert not tab.sight().overlaps(tab.rect(last))

    tab.press("Fit to screen")
    assert tab.sight().contains(rect_of(tab.canvas.locator(".scene")))


def test_a_tiny_graph_is_not_blown_up(tab):
    assert label_size(tab.open("lone"), "x") <= LARGEST_LABEL


def test_a_long_series_is_one_stack_whose_pages_hold_every_member(tab):
    tab.open("series")
    (stack,) = tab.names(".stack")
    assert len(tab.names()) <= 3
    tab.toggle(stack)
    pages = [tab.names(".op")]
    next_page = tab.box(stack).locator(".control.next:not(.disabled)")
    while next_page.count():
        next_page.click()
        pages.append(tab.settle().names(".op"))
    assert max(map(len, pages)) <= MAX_BOXES
    assert set().union(*pages) == {node.name for node in logs.series().node if node.input}

    tab.canvas.locator(".more").first.click()
    assert tab.settle().names(".op") == pages[-2]


def test_a_hub_keeps_its_arrows_without_bending_the_chain_that_it_feeds(tab):
    steps = [node.name for node in logs.hub().node if "mask" in node.input]
    tab.open("hub")
    assert {("mask", step) for step in steps} <= tab.arrows()
    assert tab.rect("mask").bottom < tab.rect(steps[0]).top
    assert tab.rect(steps[-1]).centre[0] == pytest.approx(tab.rect(steps[-20]).centre[0], abs=2)

    longest = tab.canvas.locator(f"[data-source=mask][data-target={steps[-2]}]")
    assert rect_of(longest).top > tab.rect(steps[-3]).bottom
    tab.select("mask")
    assert rect_of(longest).top < tab.rect(steps[0]).top


def test_the_first_picture_costs_one_view_and_no_report(tab):
    routes = []
    tab.page.on("request", lambda request: routes.append(request.url.split("?")[0].rsplit("/", 1)[1]))
    tab.open("tf2.1/sequential_shared/train")
    assert routes.count("view") == 1
    assert "sharing" not in routes

    tab.switch("Fold reused scopes", False)
    tab.switch("Fold reused scopes", True)
    assert routes.count("view") == 2
