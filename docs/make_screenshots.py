"""Make the pictures in docs/images from the test fixtures and the gallery's models.

Build the front end, then run `python -m docs.make_screenshots` from the top of the repository.
With the names of pictures as arguments it makes only those.
"""

from __future__ import annotations

import base64
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
from playwright.sync_api import Browser, Page

import tb_varhide
from docs import gallery_models
from tests.browser.chromium import chromium
from tests.browser.logs import FIXTURES
from tests.browser.server import tensorboard
from tests.browser.stock_tab import open_stock_tab
from tests.browser.tab import Rect, Tab, rect_of

IMAGES = Path(__file__).parent / "images"
SHARED_BLOCK = "tf2.1/sequential_shared/train"
MARGIN = 14


def new_page(browser: Browser, scale: float = 1) -> Page:
    return browser.new_page(
        viewport={"width": 1240, "height": 760}, device_scale_factor=scale, reduced_motion="reduce"
    )


def cut_out(page: Page, rect: Rect) -> bytes:
    width, height = rect.width + 2 * MARGIN, rect.bottom - rect.top + 2 * MARGIN
    return page.screenshot(
        clip={"x": rect.left - MARGIN, "y": rect.top - MARGIN, "width": width, "height": height}
    )


def our_picture(tab: Tab) -> bytes:
    tab.page.mouse.move(0, 0)
    return cut_out(tab.page, rect_of(tab.canvas.locator(".scene")))


def side_by_side(browser: Browser, pictures: dict[str, bytes]) -> bytes:
    """`pictures` are by caption, and were taken at twice the scale."""
    figures = "".join(
        f"<figure><figcaption>{caption}</figcaption>"
        f"<img srcset='data:image/png;base64,{base64.b64encode(png).decode()} 2x'></figure>"
        for caption, png in pictures.items()
    )
    page = new_page(browser, scale=1.25)
    page.set_content(
        """<style>
            main { display: inline-flex; font: bold 16px Roboto, Arial, sans-serif; color: #1d2430; }
            figure { display: flex; flex-direction: column; margin: 0; padding: 14px 22px; }
            figure + figure { border-left: 1px solid #d9dde3; }
            figcaption { text-align: center; }
            img { margin: auto; }
        </style>"""
        f"<main>{figures}</main>"
    )
    return page.locator("main").screenshot()


def before_and_after(browser: Browser, address: str) -> bytes:
    stock = new_page(browser, scale=2)
    with tensorboard(FIXTURES / SHARED_BLOCK) as only_this_run:
        open_stock_tab(stock, only_this_run)
    # The stock tab's boxes glide to their places.
    stock.wait_for_timeout(1500)
    before = cut_out(stock, rect_of(stock.locator("tf-graph-scene #root > g.scene > g.core")))
    after = our_picture(Tab(new_page(browser, scale=2), address).open(SHARED_BLOCK))
    return side_by_side(browser, {"TensorBoard's Graphs tab": before, "tb-varhide": after})


def switches(browser: Browser, address: str) -> bytes:
    tab = Tab(new_page(browser, scale=2), address).open(SHARED_BLOCK, hideVariables="false", fold="false")
    pictures = {"Both off": our_picture(tab)}
    for label in ("Hide variable edges", "Fold reused scopes"):
        tab.switch(label, True)
        pictures[f"+ {label}"] = our_picture(tab)
    return side_by_side(browser, pictures)


def details(browser: Browser, address: str) -> bytes:
    tab = Tab(new_page(browser), address, in_shell=True).open("tf1.15/gan_ref_variables")
    tab.go_to("discriminator/call_2/fc0/MatMul")
    tab.details.get_by_role("list", name="Inputs").wait_for()
    return tab.page.screenshot()


def sharing(browser: Browser, address: str) -> bytes:
    page = new_page(browser)
    page.emulate_media(color_scheme="dark")
    tab = Tab(page, address, in_shell=True).open("tf1.15/gan_ref_variables", fold="false")
    tab.press("Sharing")
    tab.sharing.get_by_title("discriminator", exact=True).click()
    return tab.settle().page.screenshot()


def drawn(model: Any, inputs: Any = None, **options: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.png")
        tb_varhide.draw(model, path, inputs, **options)
        return path.read_bytes()


def blocks(browser: Browser, _: str) -> bytes:
    models = {"12 blocks": False, "One block, called 12 times": True}
    pictures = {
        caption: drawn(gallery_models.transformer(shared=shared)) for caption, shared in models.items()
    }
    return side_by_side(browser, pictures)


PICTURES: dict[str, Callable[[Browser, str], bytes]] = {
    "before-after.png": before_and_after,
    "switches.png": switches,
    "details.png": details,
    "sharing.png": sharing,
    "blocks.png": blocks,
    "fine-tuning.png": lambda *_: drawn(gallery_models.fine_tuning(), colour_by="trainable"),
    "gan.png": lambda *_: drawn(*gallery_models.gan(), colour_by="optimizer", direction="right"),
}


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tensorboard(FIXTURES) as address, chromium() as browser:
        for name in sys.argv[1:] or PICTURES:
            keras.backend.clear_session()  # so that default names count from the start
            (IMAGES / name).write_bytes(PICTURES[name](browser, address))


if __name__ == "__main__":
    main()
