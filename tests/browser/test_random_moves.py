"""A seeded walk through the tab. A move and its inverse give the same picture, and no count changes."""

import random
import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser import logs
from tests.browser.server import tensorboard
from tests.browser.tab import Tab

GAN = "tf1.15/gan_ref_variables"
SWITCHES = ["Hide variable edges", "Fold reused scopes", "Hide training ops"]
COUNT = re.compile(r"([\d.,]+[kMB]?) (parameter|variable|op|layer|block|step|call)s?\b")
DESCRIPTIONS = "boxes => boxes.map(box => [box.dataset.name, box.getAttribute('aria-description')])"


class Walk:
    """A move gives its inverse, or None where the picture offers no such move."""

    def __init__(self, tab, seed):
        self.tab, self.dice, self.counts = tab, random.Random(seed), {}

    def pick(self, which):
        names = sorted(self.tab.names(which))
        return self.dice.choice(names) if names else None

    def click(self, name, part):
        """Wherever the box is: to bring it into view would move the camera."""
        self.tab.box(name).locator(part).first.dispatch_event("click")
        self.tab.settle()

    def toggle(self, name):
        self.click(name, ".control.open, .control.close")
        return lambda: self.toggle(name)

    def open(self):
        return (name := self.pick("[aria-expanded=false]")) and self.toggle(name)

    def close(self):
        return (name := self.pick("[aria-expanded=true]")) and self.toggle(name)

    def page(self):
        if name := self.pick("[aria-expanded=true]:has(.control.next)"):
            before = self.tab.names()
            for way, back in ((".next", ".previous"), (".previous", ".next")):
                self.click(name, way)
                if self.tab.names() != before:
                    return lambda back=back: self.click(name, back)
        return None

    def hide(self):
        if name := self.pick(":not([aria-expanded=true], .more, .junction)"):
            self.click(name, ".label")
            self.before = self.picture()
            self.tab.press("Hide")
            assert name not in self.tab.names()
            return lambda: self.tab.press(f"{name} Show")
        return None

    def hide_type(self):
        op = self.dice.choice(["Relu", "MatMul"])
        return self.flip(op)

    def flip(self, switch=None):
        switch = switch or self.dice.choice(SWITCHES)
        self.tab.switch(switch, not self.is_on(switch))
        return lambda: self.flip(switch)

    def focus_and_back(self):
        if name := self.pick(".scope[aria-expanded], .module"):
            self.click(name, ".label")
            self.before = self.picture()
            self.tab.press("Focus")
            self.note_counts()
            self.tab.page.go_back()
            expect(self.tab.root.get_by_role("navigation", name="Breadcrumbs")).to_have_count(0)
            return self.tab.settle
        return None

    def visit(self):
        page, frame = self.tab.page, self.tab.page.locator("iframe[src*=varhide]")
        page.get_by_role("tab", name="graphs").click()
        expect(frame).to_be_hidden()
        self.tab.rest()
        self.dice.choice([page.go_back, page.get_by_role("tab", name="varhide").click])()
        expect(frame).to_be_visible()
        return self.tab.rest

    def reload(self):
        self.tab.page.reload()
        self.tab.canvas.locator("[data-name]").first.wait_for()
        self.tab.root.get_by_text("Hide op types").click()
        return self.tab.rest

    def is_on(self, switch):
        return self.tab.root.get_by_role("checkbox", name=switch, exact=True).is_checked()

    def picture(self):
        corners = {name: (rect.left, rect.top, rect.right) for name, rect in self.tab.places().items()}
        return corners, self.tab.arrows()

    def note_counts(self):
        """Under another fold a name may be another box's: that of a module, or of its first call."""
        fold = self.is_on("Fold reused scopes")
        for name, description in self.tab.canvas.locator("[data-name]").evaluate_all(DESCRIPTIONS):
            for count, noun in COUNT.findall(description):
                assert self.counts.setdefault((name, noun, fold), count) == count, (name, description)

    def take(self, move):
        """There and back, and then there again, so that the next move starts from somewhere new."""
        self.before, dice = self.picture(), self.dice.getstate()
        if not (inverse := move()):
            return
        self.note_counts()
        inverse()
        (corners, arrows), (corners_before, arrows_before) = self.picture(), self.before
        assert (corners.keys(), arrows) == (corners_before.keys(), arrows_before), move.__name__
        for name, place in corners.items():  # a link rounds the viewpoint
            assert place == pytest.approx(corners_before[name], abs=3), (move.__name__, name)
        if self.tab.selected():
            self.tab.press("Close details")
        if move.__name__ in ("open", "close", "page", "hide", "flip"):
            self.dice.setstate(dice)
            move()

    def wander(self):
        self.tab.root.get_by_text("Hide op types").click()
        self.tab.press("Zoom in")
        moves = [self.open] * 3 + [self.page, self.hide, self.flip] * 2
        moves += [self.close, self.hide_type, self.focus_and_back, self.visit, self.reload]
        for move in self.dice.sample(moves, len(moves)):
            self.take(move)
        assert self.counts


@pytest.mark.slow
def test_random_moves(shell_tab):
    Walk(shell_tab.open("stages"), seed=1).wander()


@pytest.mark.slow
def test_random_moves_behind_a_path_prefix(page, tmp_path):
    shutil.copytree(logs.FIXTURES / GAN, tmp_path / "gan")
    with tensorboard(tmp_path, "--path_prefix", "/some/where") as address:
        assert address.endswith("/some/where/")
        Walk(Tab(page, address, in_shell=True).open("gan"), seed=2).wander()
        page.close()
