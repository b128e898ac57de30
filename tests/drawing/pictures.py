"""Views written in a few words, and what a reader finds in the SVG that is drawn of them."""

from itertools import pairwise
from xml.etree import ElementTree

import pytest

from tb_varhide.drawing import Style, render
from tb_varhide.view.model import Arrow, Box, View


def box(name, **fields):
    """A name such as "net/dense" lies in the frame "net"."""
    parent, _, label = name.rpartition("/")
    return Box(
        name, name, **{"label": label, "caption": "", "kind": "layer", "parent": parent or None} | fields
    )


def chain(*names, kind="data", label=""):
    return [Arrow(source, target, kind, label, 1) for source, target in pairwise(names)]


def view_of(boxes, arrows=(), hidden=()):
    return View(list(boxes), list(arrows), None, [], list(hidden), [], [])


def drawn(view, format, warn=pytest.fail, **style):
    return render(view, format, Style(**style), warn)


class Svg:
    def __init__(self, view, **options):
        self.root = ElementTree.fromstring(drawn(view, "svg", **options))

    def texts(self):
        return [(element.text or "").strip() for element in self.root.findall(".//{*}text")]

    def body(self, name):
        return self.root.find(f".//*[@data-name='{name}']/*[@class='body']")

    def fill(self, name):
        return self.body(name).get("fill")

    def sheets(self):
        return len(self.root.findall(".//*[@class='sheet']"))
