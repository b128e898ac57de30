"""The canvas is never blank, whatever goes wrong."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.browser import logs

CHAINED = "tf1.15/sonnet_chained"
ENDLESS_WORKER = "onmessage = () => { postMessage({ type: 'started' }); for (;;); };"
# Graphviz's first attempt fails, and its second is left alone.
FAIL_FULL_EFFORT = """addEventListener("message", (event) => {
    if (event.data.effort !== "full") return;
    event.stopImmediatePropagation();
    postMessage({ type: "failed" });
});"""


def replace_worker(tab, rewrite):
    def serve(route):
        route.fulfill(content_type="text/javascript", body=rewrite(route.fetch().text()))

    tab.page.route("**/worker.js", serve)


def test_an_unreadable_graph_names_its_cause_and_other_runs_still_work(tab, console_errors):
    tab.open("pipeline")
    with tab.page.expect_response("**/view?*") as failure:
        tab.choose("Run", "corrupt")
    expect(tab.alert).to_contain_text("Cannot draw corrupt")
    expect(tab.alert).to_contain_text(failure.value.json()["error"])
    assert tab.names() == set()
    assert tab.serious_accessibility_findings() == []

    tab.choose("Run", CHAINED)
    assert "main_module" in tab.names()
    expect(tab.alert).to_have_count(0)
    console_errors[:] = [error for error in console_errors if "run=corrupt" not in error]


def test_a_server_that_does_not_answer_is_named_and_can_be_tried_again(tab, console_errors):
    tab.open(CHAINED)
    tab.page.route("**/view?*", lambda route: route.abort(), times=1)
    tab.switch("Fold reused scopes", False)
    expect(tab.alert).to_contain_text("does not answer")
    assert "view" in console_errors.pop()

    tab.press("Try again")
    assert "main_module_2" in tab.names()


def test_long_work_shows_progress_and_cancelling_it_puts_the_switch_back(tab):
    before = tab.open(CHAINED).names()
    held = []
    tab.page.route("**/view?*", lambda route: held.append(route))
    tab.root.get_by_label("Fold reused scopes").uncheck()
    expect(tab.root.get_by_role("progressbar")).to_be_visible()
    expect(tab.canvas).to_have_attribute("aria-busy", "true")

    tab.press("Cancel")
    expect(tab.root.get_by_label("Fold reused scopes")).to_be_checked()
    assert tab.names() == before
    held.pop().abort()


@pytest.mark.slow
def test_a_layout_can_be_cancelled_and_one_that_never_ends_is_replaced(tab):
    replace_worker(tab, lambda _: ENDLESS_WORKER)
    tab.visit(CHAINED)
    expect(tab.root.get_by_text("Laying out")).to_be_visible()
    tab.press("Cancel")
    expect(tab.alert).to_contain_text("Cancelled")

    tab.press("Try again")
    expect(tab.status).to_contain_text("layout in rows")
    assert {"x", "main_module", "output"} <= tab.names()


@pytest.mark.parametrize(
    ("rewrite", "note"),
    [
        (lambda real: FAIL_FULL_EFFORT + real, "full layout failed"),
        (lambda _: "not a script", "layout in rows"),
    ],
    ids=["Graphviz fails once", "Graphviz does not load"],
)
def test_a_failed_layout_falls_back_to_one_that_still_follows_the_flow(tab, console_errors, rewrite, note):
    replace_worker(tab, rewrite)
    tab.open("tf1.15/gan_ref_variables")
    expect(tab.status).to_contain_text(note)
    assert tab.overlapping_boxes() == []
    assert all(tab.rect(source).bottom < tab.rect(target).top for source, target in tab.arrows())
    assert tab.rect("discriminator").contains(tab.rect("discriminator/call_2"))
    console_errors[:] = [error for error in console_errors if "Unexpected identifier" not in error]


def test_a_picture_with_everything_hidden_says_so(tab):
    tab.open("lone").select("x")
    tab.press("Hide")
    expect(tab.root.get_by_text("All of this graph is hidden")).to_be_visible()


def test_any_name_is_drawn_as_text(tab):
    tab.open("awkward")
    ops = [f"{name}/{name}" for name in logs.AWKWARD_NAMES]
    for name, op in zip(logs.AWKWARD_NAMES, ops, strict=True):
        tab.go_to(op)
        expect(tab.box(op).locator(".label")).to_have_text(name)
        expect(tab.details.get_by_role("heading", level=2)).to_have_text(op)
    tab.page.reload()
    assert tab.settle().arrows() == set(pairwise(ops))
    assert tab.cut_labels() == []
    expect(tab.root.locator("img")).to_have_count(0)
    assert tab.page.title() != "broken"
