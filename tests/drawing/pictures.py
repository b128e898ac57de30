"""Views written in a few words, and what a reader finds in the SVG that is drawn of them."""

import re
from dataclasses import dataclass
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest

from tb_varhide.drawing import render
from tb_varhide.view.model import Arrow, Box, View

# The least that Arial's letters take on average, in ems.
_LETTER_WIDTH = 0.45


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


@dataclass(frozen=True)
class Area:
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, points, inset=2):
        x, y = points.T
        return (
            (self.left + inset < x)
            & (x < self.right - inset)
            & (self.top + inset < y)
            & (y < self.bottom - inset)
        )


class Svg:
    def __init__(self, view, direction="down", colour_by="module", warn=pytest.fail):
        self._view = view
        self._root = ElementTree.fromstring(render(view, "svg", direction, colour_by, warn))
        self._groups = {group.findtext("{*}title"): group for group in self._root.findall(".//{*}g")}

    def texts(self):
        return [(element.text or "").strip() for element in self._root.findall(".//{*}text")]

    def _outline(self, name):
        number = [drawn.name for drawn in self._view.boxes].index(name)
        return self._groups[f"cluster_n{number}" if self._view.boxes[number].open else f"n{number}"].find(
            "{*}path"
        )

    def fill(self, name):
        return self._outline(name).get("fill")

    def area(self, name):
        points = _points(self._outline(name))
        return Area(*points.min(axis=0), *points.max(axis=0))

    def sheets(self):
        return sum(bool(re.fullmatch(r"cluster_n\d+_\d", title)) for title in self._groups)

    def lines(self):
        """Points along each arrow."""
        t = np.linspace(0, 1, 80)[:, None]
        weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
        paths = map(_points, self._root.findall(".//{*}g[@class='edge']/{*}path"))
        return [np.vstack([weights @ path[i : i + 4] for i in range(0, len(path) - 1, 3)]) for path in paths]

    def crossed(self):
        """The writing and the closed boxes that an arrow runs through."""
        areas = [(drawn.name, self.area(drawn.name)) for drawn in self._view.boxes if not drawn.open]
        for text in self._root.findall(".//{*}text"):
            x, y, size = (float(text.get(name)) for name in ("x", "y", "font-size"))
            areas.append((text.text, Area(x, y - size, x + _LETTER_WIDTH * size * len(text.text), y + 2)))
        points = np.vstack([np.empty((0, 2)), *self.lines()])
        return [name for name, area in areas if area.holds(points).any()]


def _points(path):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path.get("d")), float)
