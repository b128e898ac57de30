"""The plugin's tab, as a user sees and works it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from playwright.sync_api import FrameLocator, Locator, Page, expect

WAIT_MS = 60_000
AXE = Path(__file__).parents[2] / "frontend/node_modules/axe-core/axe.min.js"


@dataclass(frozen=True)
class Rect:
    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    def contains(self, other: Rect) -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    def overlaps(self, other: Rect) -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom


def rects_of(elements: Locator) -> list[Rect]:
    sides = "all => all.map(e => e.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"
    return [Rect(*rect) for rect in elements.evaluate_all(sides)]


def rect_of(element: Locator) -> Rect:
    element.wait_for(state="attached")
    (rect,) = rects_of(element)
    return rect


class Tab:
    def __init__(self, page: Page, address: str, *, in_shell: bool = False) -> None:
        """Without `in_shell` the tab's own page is loaded, which spares TensorBoard's slow shell."""
        self.page = page
        self.root: Page | FrameLocator = page.frame_locator("iframe[src*=varhide]") if in_shell else page
        self.canvas = self.root.get_by_role("tree", name="Model")
        self.details = self.root.get_by_role("region", name="Details")
        self.sharing = self.root.get_by_role("region", name="Sharing")
        self.status = self.root.get_by_role("region", name="What is hidden")
        self.alert = self.root.get_by_role("alert")
        self._url = address if in_shell else f"{address}data/plugin_entry.html?name=varhide"
        page.set_default_timeout(WAIT_MS)

    def visit(self, run: str | None = None, **settings: str) -> Tab:
        """Follow a link to the tab, and wait for nothing that it draws."""
        fields = {f"vh.{name}": value for name, value in {"run": run, **settings}.items() if value}
        self.page.goto(f"{self._url}#varhide&{urlencode(fields, quote_via=quote)}".rstrip("&"))
        return self

    def open(self, run: str | None = None, **settings: str) -> Tab:
        self.visit(run, **settings)
        # A server that has just started may not have read the run yet.
        self.canvas.locator("[data-name]").first.wait_for()
        return self.settle()

    def settle(self) -> Tab:
        expect(self.canvas).to_have_attribute("aria-busy", "false", timeout=WAIT_MS)
        return self

    def rest(self) -> Tab:
        """Let the tab see a new size, and outwait the pause after which it writes its viewpoint."""
        self.canvas.evaluate("() => new Promise(done => setTimeout(done, 300))")
        return self.settle()

    def box(self, name: str) -> Locator:
        return self.canvas.locator(f"[data-name={json.dumps(name, ensure_ascii=False)}]")

    def rect(self, name: str) -> Rect:
        return rect_of(self.box(name).locator(".body"))

    def places(self) -> dict[str, Rect]:
        boxes = self.canvas.locator("[data-name]")
        names = boxes.evaluate_all("boxes => boxes.map(box => box.dataset.name)")
        return dict(zip(names, rects_of(boxes.locator(".body")), strict=True))

    def sight(self) -> Rect:
        """The part of the canvas that no panel covers."""
        return rect_of(self.root.locator(".sight"))

    def names(self, which: str = "") -> set[str]:
        boxes = self.canvas.locator(f"[data-name]{which}")
        return set(boxes.evaluate_all("boxes => boxes.map(box => box.dataset.name)"))

    def arrows(self, which: str = "") -> set[tuple[str, str]]:
        arrows = self.canvas.locator(f"[data-source]{which}")
        ends = arrows.evaluate_all("arrows => arrows.map(({dataset}) => [dataset.source, dataset.target])")
        return {(source, target) for source, target in ends}

    def selected(self) -> set[str]:
        return self.names("[aria-selected=true]")

    def colour(self, name: str) -> str:
        return str(self.box(name).locator(".body").evaluate("body => getComputedStyle(body).stroke"))

    def switch(self, label: str, on: bool) -> None:
        self.root.get_by_role("checkbox", name=label, exact=True).set_checked(on)
        self.settle()

    def choose(self, label: str, option: str) -> None:
        self.root.get_by_label(label, exact=True).select_option(option)
        self.settle()

    def press(self, button: str) -> None:
        self.root.get_by_role("button", name=button, exact=True).click()
        self.settle()

    def type_keys(self, *keys: str) -> None:
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def select(self, name: str) -> None:
        self.box(name).locator(".label").click()
        self.settle()

    def toggle(self, name: str) -> None:
        self.box(name).locator(".control.open, .control.close").click()
        self.settle()

    def search(self, query: str) -> Locator:
        """Type a query, and give its hits."""
        self.root.get_by_role("combobox", name="Search").fill(query)
        expect(self.root.get_by_role("search").get_by_role("status")).not_to_have_text("Searching…")
        return self.root.get_by_role("listbox", name="Matches").get_by_role("option")

    def go_to(self, query: str) -> None:
        self.search(query).first.click()
        self.settle()

    def run(self) -> str:
        return self.root.get_by_label("Run", exact=True).input_value()

    def link(self) -> dict[str, str]:
        """Our part of the URL."""
        fields = parse_qsl(urlsplit(self.page.url).fragment)
        return {name.removeprefix("vh."): value for name, value in fields if name.startswith("vh.")}

    def drop(self, *paths: Path) -> None:
        """Drop files or folders, as from a file manager."""
        session = self.page.context.new_cdp_session(self.page)
        x, y = self.sight().centre
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        with self.page.expect_request("**/upload?*"):
            for step in ("dragEnter", "dragOver", "drop"):
                session.send("Input.dispatchDragEvent", {"type": step, "x": x, "y": y, "data": data})
        self.settle()

    def download(self, button: str) -> Path:
        with self.page.expect_download() as started:
            self.press(button)
        return started.value.path()

    def overlapping_boxes(self) -> list[tuple[Rect, Rect]]:
        """Pairs that overlap, other than an open box and what lies within it."""
        frames = rects_of(self.canvas.locator("[aria-expanded=true] > .body"))
        rects = frames + rects_of(self.canvas.locator("[data-name]:not([aria-expanded=true]) > .body"))
        return [
            (first, second)
            for index, first in enumerate(rects)
            for second in rects[index + 1 :]
            if first.overlaps(second) and not (index < len(frames) and first.contains(second))
        ]

    def cut_labels(self) -> list[str]:
        """Texts that reach outside their box."""
        return list(
            self.canvas.locator("[data-name] text").evaluate_all(
                """texts => texts.filter(text => {
                    const inner = text.getBoundingClientRect();
                    const outer = text.closest("[data-name]").querySelector(".body").getBoundingClientRect();
                    const across = outer.left <= inner.left && inner.right <= outer.right;
                    return !across || inner.bottom > outer.bottom;
                }).map(text => text.textContent)"""
            )
        )

    def serious_accessibility_findings(self) -> list[str]:
        self.canvas.evaluate("(_, source) => void (0, eval)(source)", AXE.read_text(encoding="utf-8"))
        violations = self.canvas.evaluate("async () => (await axe.run(document)).violations")
        return [
            f"{violation['id']}: {node['html']}: {node['failureSummary']}"
            for violation in violations
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
