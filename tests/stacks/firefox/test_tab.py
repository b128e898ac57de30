"""The tab in the Firefox that is installed. Playwright drives only its own build, so Marionette does it."""

import os
import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.browser import logs
from tests.browser.bundle import build_bundle
from tests.browser.server import tensorboard

WAIT_SECONDS = 120
# Firefox fetches settings of its own as it starts.
OFFLINE = {"network.dns.disabled": True, "network.proxy.type": 0, "services.settings.server": "data:,"}
# The model is `block(Input_A) + block(Input_B)`.
REAL_ARROWS = {
    ("Input_A", "sequential"),
    ("Input_B", "sequential_1"),
    ("sequential", "add"),
    ("sequential_1", "add"),
}


@pytest.fixture
def firefox(tmp_path):
    program = os.getenv("FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
    browser = Marionette(
        bin=program,
        headless=True,
        port=0,
        prefs=OFFLINE,
        gecko_log="-",
        workspace=str(tmp_path),
        startup_timeout=WAIT_SECONDS,
    )
    browser.start_session()
    browser.timeout.implicit = WAIT_SECONDS
    browser.set_window_rect(width=1400, height=900)
    yield browser
    browser.cleanup()


def arrows(firefox):
    canvas = firefox.find_element(By.CSS_SELECTOR, "[aria-busy]:has([data-source])")
    Wait(firefox, WAIT_SECONDS).until(lambda _: canvas.get_attribute("aria-busy") == "false")
    drawn = canvas.find_elements(By.CSS_SELECTOR, "[data-source]")
    return {(arrow.get_attribute("data-source"), arrow.get_attribute("data-target")) for arrow in drawn}


def test_firefox_draws_a_graph_and_flips_the_switch(firefox):
    build_bundle()
    with tensorboard(logs.FIXTURES / "tf2.1/sequential_shared") as address:
        firefox.navigate(f"{address}#varhide&vh.fold=false")
        firefox.switch_to_frame(firefox.find_element(By.CSS_SELECTOR, "iframe[src*=varhide]"))
        assert arrows(firefox) == REAL_ARROWS
        assert "simpler" not in firefox.find_element(By.CSS_SELECTOR, ".status").text  # Graphviz has run

        firefox.find_element(By.XPATH, "//label[normalize-space()='Hide variable edges']/input").click()
        assert arrows(firefox) == REAL_ARROWS | {("sequential", "sequential_1")}
