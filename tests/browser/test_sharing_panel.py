"""The sharing report in the tab."""

from playwright.sync_api import expect

# Each of two calls is `matmul(x, w) + b`, with the same `w` and `b`.
CHAINED = "tf1.15/sonnet_chained"


def choose_row(tab, name):
    tab.sharing.get_by_title(name, exact=True).click()
    tab.settle()


def test_choosing_a_module_lights_its_calls(tab):
    tab.open("tf2.1/sequential_shared/train", fold="false").press("Sharing")
    choose_row(tab, "sequential")
    assert {"sequential", "sequential_1"} <= tab.names(".lit")
    assert not {"Input_A", "Input_B", "add"} & tab.names(".lit")
    assert {target for _, target in tab.arrows(".variable-edge")} == {"sequential", "sequential_1"}

    tab.press("Close sharing")
    assert tab.names(".lit") == tab.arrows(".variable-edge") == set()


def test_choosing_a_variable_draws_just_its_hidden_edges(tab):
    tab.open(CHAINED).go_to("call_1/MatMul")
    tab.go_to("call_2/MatMul")
    tab.press("Sharing")
    choose_row(tab, "main_module/w")
    uses = {"main_module/call_1/MatMul", "main_module/call_2/MatMul"}
    assert tab.arrows(".variable-edge") == {("main_module/w", use) for use in uses}
    assert uses <= tab.names(".lit")
    assert "main_module/call_1/add" not in tab.names(".lit")

    tab.press("Fit to screen")
    tab.select("main_module/w")
    expect(tab.details.get_by_role("list", name="Used by").get_by_role("button")).to_have_count(2)


def test_the_report_is_searchable(tab):
    tab.open("tf1.15/gan_ref_variables").press("Sharing")
    names = tab.sharing.locator(".variable-row .name")
    tab.sharing.get_by_role("searchbox").fill("FC1/kernel")
    expect(names).to_have_count(2)
    tab.switch("Shared only", True)
    expect(names).to_have_text(["discriminator/fc1/kernel"])


def test_look_alikes_that_share_nothing_are_a_finding(tab):
    tab.open("twins").press("Sharing")
    expect(tab.sharing.locator(".finding")).to_contain_text("encoder_1")


def test_the_filter_finds_what_a_module_borrows(tab):
    tab.open("tf1.15/tied_weights").press("Sharing")
    tab.sharing.get_by_role("searchbox").fill("softmax")
    expect(tab.sharing.locator(".variable-row").filter(has_text="Borrowed by softmax")).to_have_count(1)


def test_a_blind_spot_is_the_first_thing_that_the_panel_says(tab):
    tab.open("compiled").press("Sharing")
    spots = tab.sharing.get_by_role("region", name="Blind spots")
    expect(spots).to_contain_text("XlaCallModule")
    expect(tab.sharing.locator(".panel-body > *").first).to_contain_text("Cannot tell")
    assert tab.serious_accessibility_findings() == []


def test_a_layer_that_only_borrows_lights_both_sides(tab):
    tab.open("tf1.15/tied_weights").press("Sharing")
    expect(tab.sharing.get_by_title("softmax", exact=True)).to_contain_text("shares")
    choose_row(tab, "softmax")
    assert {"softmax", "embed"} <= tab.names(".lit")


def test_the_panel_lights_what_trains_and_what_does_not(tab):
    tab.open("cut").press("Sharing")
    tab.sharing.get_by_role("region", name="What trains").get_by_role("button", name="head").click()
    tab.settle()
    assert {"head", "body", "stop"} & tab.names(".lit") == {"head"}

    expect(tab.sharing.get_by_title("body", exact=True)).to_contain_text("does not train")
    tab.sharing.get_by_text("no gradient reaches body").click()
    expect(tab.page.locator('.lit[data-name="stop"]')).to_have_count(1)
    assert {"head", "body", "stop"} & tab.names(".lit") == {"body", "stop"}
    assert tab.serious_accessibility_findings() == []


def test_the_filter_outlasts_a_reload(tab):
    tab.open("tf1.15/gan_ref_variables").press("Sharing")
    tab.sharing.get_by_role("searchbox").fill("fc1/kernel")
    tab.switch("Shared only", True)
    tab.page.reload()
    expect(tab.sharing.locator(".variable-row .name")).to_have_text(["discriminator/fc1/kernel"])
    expect(tab.sharing.get_by_role("searchbox")).to_have_value("fc1/kernel")
