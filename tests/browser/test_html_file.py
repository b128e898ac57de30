"""The tab as one file, in a browser that is offline."""

import json
import random
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import tb_varhide
from tb_varhide.drawing import Style, render
from tb_varhide.view.state import parse_state
from tests.browser import logs
from tests.browser.tab import WAIT_MS, Tab
from tests.support.graphs import logged
from tests.support.views import viewer_of

GAN = "tf1.15/gan_ref_variables"
SWITCHES = {"Hide variable edges": "hideVariables", "Fold reused scopes": "fold"}


@pytest.fixture
def offline(browser):
    """A page that may ask for nothing, and meet no error."""
    context = browser.new_context(
        offline=True, viewport={"width": 1400, "height": 900}, reduced_motion="reduce"
    )
    page, troubles = context.new_page(), []
    page.set_default_timeout(WAIT_MS)
    page.on("request", lambda asked: asked.url.startswith(("file:", "blob:")) or troubles.append(asked.url))
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    yield page
    context.close()
    assert troubles == []


def opened(page, path):
    page.goto(path.as_uri())
    page.locator("[data-name]").first.wait_for()
    return Tab(page, "").settle()


def toggle(tab, name):
    """Wherever the box is: the two pictures may be scrolled apart."""
    tab.box(name).locator(".control.open, .control.close").dispatch_event("click")
    tab.settle()


def drawn_by_draw(viewer, link):
    fields = ("opened", "closed", "pages", *SWITCHES.values())
    state = parse_state(json.dumps({field: json.loads(link[field]) for field in fields if field in link}))
    groups = list(ElementTree.fromstring(render(viewer.view(state), "svg", Style(), pytest.fail)).iter())
    names = {group.get("data-name") for group in groups} - {None}
    return names, {(group.get("data-source"), group.get("data-target")) for group in groups} - {(None, None)}


def test_for_random_open_boxes_the_tab_the_file_and_draw_show_the_same(tab, offline, tmp_path):
    path = tmp_path / "gan.html"
    path.write_bytes(tab.open(GAN).download("Download an HTML file that works offline").read_bytes())
    file, viewer, dice, seen = opened(offline, path), viewer_of(logged(GAN)), random.Random(20), set()
    for label, on in (
        ("Fold reused scopes", False),
        ("Hide variable edges", False),
        ("Fold reused scopes", True),
    ):
        for _ in range(3):
            name = dice.choice(sorted(tab.names("[aria-expanded]")))
            toggle(tab, name)
            toggle(file, name)
            assert (file.names(), file.arrows()) == (tab.names(), tab.arrows())
            seen.add(frozenset(tab.names()))
        assert drawn_by_draw(viewer, tab.link()) == (tab.names(), tab.arrows())
        for side in (tab, file):
            side.press("Fit to screen")
            side.switch(label, on)
    assert len(seen) > 6


def test_a_download_starts_as_the_tab_was(tab, offline, tmp_path):
    tab.open(GAN, direction="right", fold="false")
    toggle(tab, "generator")
    path = tmp_path / "gan.html"
    path.write_bytes(tab.download("Download an HTML file that works offline").read_bytes())
    file = opened(offline, path)
    assert (file.names(), file.arrows()) == (tab.names(), tab.arrows())
    assert file.link()["direction"] == "right"


def test_search_details_and_the_sharing_panel_work(offline, tmp_path):
    tb_varhide.draw(logs.FIXTURES / GAN, tmp_path / "gan.html", depth=0)
    file = opened(offline, tmp_path / "gan.html")
    assert "simpler" not in file.status.inner_text()  # Graphviz has run

    file.go_to(r"generator/fc1/Mat.ul$")
    assert file.selected() == {"generator/fc1/MatMul"}
    file.details.get_by_role("button", name="generator/fc1/kernel").click()
    expect(file.details).to_contain_text("64")  # values: 8 by 8
    expect(file.root.get_by_role("button", name="Hide", exact=True)).to_have_count(0)

    file.press("Sharing")
    file.sharing.get_by_label("Shared only").check()
    expect(file.sharing.get_by_title("generator", exact=True)).to_have_count(0)
    file.sharing.get_by_title("discriminator/fc0/kernel", exact=True).click()
    assert file.settle().arrows(".variable-edge") == {("discriminator/fc0/kernel", "discriminator")}
    assert file.serious_accessibility_findings() == []

    offline.reload()
    expect(file.box("discriminator/fc0/kernel")).to_be_visible()


def test_names_stay_text_also_under_a_notebooks_cell(offline):
    names = ["<b id=bold>", "<!--<script>", '"><img src=x>', "__proto__"]
    picture = tb_varhide.draw(logs.chain([*names, "</script>"]), interactive=True, depth=1)
    offline.set_content(picture._repr_html_())
    cell = offline.frame_locator("iframe")
    expect(cell.locator(".box .label")).to_contain_text(names[:1])
    assert set(cell.locator(".box .label").all_text_contents()) >= set(names)
    assert cell.locator("#bold, img").count() == 0
    assert "simpler" not in cell.locator(".status").inner_text()


def test_a_scope_starts_open_and_selected_under_its_title(offline, tmp_path):
    tb_varhide.draw(logs.FIXTURES / GAN, tmp_path / "gan.html", scope="generator.fc1", title="<i>A GAN")
    file = opened(offline, tmp_path / "gan.html")
    assert file.selected() == {"generator/fc1"} and "generator/fc1/MatMul" in file.names()
    assert offline.title() == offline.locator("h1").inner_text() == "<i>A GAN"


def test_the_tab_and_the_file_colour_by_a_number(tab, offline, tmp_path):
    tb_varhide.draw(logs.FIXTURES / GAN, tmp_path / "gan.html")
    for side in (tab.open(GAN), opened(offline, tmp_path / "gan.html")):
        side.choose("Colour by", "FLOPs")
        expect(side.box("generator/fc1").locator(".amount")).to_have_text(f"{2 * 8 * 8} FLOPs")
        expect(side.root.get_by_role("list", name="Colours")).to_contain_text(f"{2 * 8 * 8} FLOPs")
