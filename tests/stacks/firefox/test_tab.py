"""The tab in the Firefox that is installed, which Playwright drives through WebDriver BiDi."""

import os
import shutil

from playwright.sync_api import sync_playwright

from tests.browser import logs
from tests.browser.bundle import build_bundle
from tests.browser.server import tensorboard
from tests.browser.tab import Tab

FALSE_ARROW = ("sequential", "sequential_1")


def test_firefox_draws_a_graph_and_flips_the_switch():
    build_bundle()
    firefox = os.getenv("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    with (
        tensorboard(logs.FIXTURES / "tf2.1/sequential_shared") as address,
        sync_playwright() as playwright,
        playwright.firefox.launch(channel="moz-firefox", executable_path=firefox) as browser,
    ):
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        tab = Tab(page, address, in_shell=True).open("train", fold="false")
        real = {
            ("Input_A", "sequential"),
            ("Input_B", "sequential_1"),
            ("sequential", "add"),
            ("sequential_1", "add"),
        }
        assert tab.arrows() == real
        assert "simpler" not in tab.status.inner_text()  # Graphviz ran in its worker
        assert tab.cut_labels() == []

        tab.switch("Hide variable edges", False)
        assert tab.arrows() == real | {FALSE_ARROW}
