"""Two runs, compared in the tab."""

from playwright.sync_api import expect

# The first calls one module once. The second has another beside it.
ONE, TWO = "tf1.15/sonnet_once", "tf1.15/sonnet_two_instances"


def test_a_run_is_compared_with_another_until_that_is_undone(tab):
    tab.open(TWO)
    tab.choose("Since", ONE)
    lines = tab.page.get_by_role("list", name="Changes")
    lines.get_by_role("button", name="+ main_module").click()
    (added,) = tab.settle().selected()
    expect(tab.box(added)).to_contain_text("+ added")
    assert tab.link()["against"] == ONE

    tab.choose("Since", "Compare with…")
    expect(lines).to_have_count(0)
    expect(tab.canvas).not_to_contain_text("+ added")


def test_what_was_removed_can_be_clicked(tab):
    tab.open(ONE, against=TWO)
    (removed,) = (name for name in tab.names() if name.startswith("main_module") and "(removed)" in name)
    tab.select(removed)
    tab.switch("Fold reused scopes", False)
    expect(tab.box(removed)).to_contain_text("- removed")
