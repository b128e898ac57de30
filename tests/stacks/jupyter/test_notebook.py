from urllib.parse import unquote

from playwright.sync_api import expect

from tests.browser.tab import rect_of


def test_a_picture_displays_itself_and_fits_the_cell(outputs):
    image = outputs[1].locator("img")
    assert ">discriminator<" in unquote(image.get_attribute("src"))
    assert (
        image.evaluate("image => image.naturalWidth") > rect_of(outputs[1]).width > rect_of(image).width > 300
    )


def test_a_report_is_a_table_that_folds(outputs):
    report = outputs[2]
    assert report.locator("pre").count() == 0
    module = report.locator("td summary", has_text="discriminator")
    layer = module.locator("..").get_by_text("fc0")
    assert module.get_by_role("cell").all_inner_texts()[:3] == ["discriminator shared", "2", "121"]
    expect(layer).to_be_visible()

    calls = [
        report.get_by_role("columnheader", name="Calls"),
        layer.locator("xpath=../following-sibling::td[1]"),
    ]
    assert abs(rect_of(calls[0]).right - rect_of(calls[1]).right) < 2
    name = rect_of(module.get_by_text("discriminator"))
    assert name.width > 4 * (name.bottom - name.top), "the name is squeezed into several lines"
    module.click()
    expect(layer).to_be_hidden()


def test_each_cell_shows_the_tab_on_its_own_model(outputs):
    for output, module in ((outputs[3], "discriminator"), (outputs[4], "sequential")):
        tab = output.frame_locator("iframe").frame_locator("iframe[src*=varhide]")
        tab.locator(f"[data-name={module}]").wait_for()
        tab.get_by_role("checkbox", name="Fold reused scopes").uncheck()
        tab.locator(f"[data-name={module}_1]").wait_for()
        assert output.inner_text().strip() == ""
    # What a thread prints lands under the last cell.
    assert outputs[-1].inner_text().strip() == "finished"


def test_an_interactive_picture_works_after_the_kernel_is_gone(outputs):
    """It comes last, since it stops the servers of the other cells."""
    page, picture = outputs[5].page, outputs[5].frame_locator("iframe")
    picture.locator("[data-name=sequential]").wait_for()
    page.get_by_role("menuitem", name="Kernel", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Shut Down Kernel", exact=True).click()
    page.get_by_text("No Kernel").first.wait_for()
    picture.get_by_role("checkbox", name="Fold reused scopes").uncheck()
    picture.locator("[data-name=sequential_1]").wait_for()
