"""Running Graphviz's `dot`: to measure writing, to place nodes, and to make the file."""

from __future__ import annotations

import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable

from tb_varhide.drawing.geometry import Rect, rect_at
from tb_varhide.drawing.look import FONT
from tb_varhide.errors import VarhideError

POINTS_PER_INCH = 72

# At most 8,640 pixels a side, since the bitmap of a large graph would take gigabytes.
_PNG_SCALE = ("-Gdpi=144", "-Gsize=60,60")
_AS_PLACED = ("-Kneato", "-n2")
# These four go together: nslimit alone trips an assertion in Graphviz.
_QUICK_LAYOUT = ("-Gnslimit=1", "-Gnslimit1=1", "-Gmclimit=0.2", "-Gsplines=line")
_PLACED_NODE = re.compile(r"^node n(\d+) (\S+) (\S+) (\S+) (\S+)", re.MULTILINE)


def find_dot() -> str:
    program = shutil.which("dot")
    if program is None:
        raise VarhideError(
            "drawing needs Graphviz's `dot` on the PATH: install it with `apt install graphviz`, "
            "`brew install graphviz` or `conda install graphviz`, or write a .dot file instead"
        )
    return program


class Graphviz:
    """All its runs together take at most `seconds`."""

    def __init__(self, seconds: int, warn: Callable[[str], None]) -> None:
        self._program, self._warn = find_dot(), warn
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._placed: dict[str, dict[int, Rect]] = {}  # a model's like layers pose the same problem

    def place(self, statements: str) -> dict[int, Rect]:
        """Where the nodes n0, n1 and so on come to lie."""
        if statements not in self._placed:
            plain = self._run(f"digraph {{ splines=none\n{statements}\n}}", "-Tplain").decode(
                errors="replace"
            )
            self._placed[statements] = placed = {}
            for number, *inches in _PLACED_NODE.findall(plain):
                x, y, width, height = (float(value) * POINTS_PER_INCH for value in inches)
                placed[int(number)] = rect_at(complex(x - width / 2, -y - height / 2), complex(width, height))
        return self._placed[statements]

    def measure(self, labels: Iterable[str]) -> dict[str, complex]:
        """The width and height of each piece of markup, in whole points."""
        distinct = list(dict.fromkeys(labels))
        # In a chain, since Graphviz takes quadratic time to lay out loose nodes.
        nodes = (
            f"n{number} [label=<{label}>]; n{number} -> n{number + 1}"
            for number, label in enumerate(distinct)
        )
        placed = self.place("\n".join([f'node [shape=plain, fontname="{FONT}"]', *nodes]))
        return {
            label: complex(round(placed[n].width), round(placed[n].height))
            for n, label in enumerate(distinct)
        }

    def render(self, dot_text: str, format: str, *, is_placed: bool) -> bytes:
        layout = _AS_PLACED if is_placed else _QUICK_LAYOUT
        return self._run(dot_text, f"-T{format}", *layout, *(_PNG_SCALE if format == "png" else ()))

    def _run(self, dot_text: str, *flags: str) -> bytes:
        try:
            left = self._deadline - time.monotonic()
            done = subprocess.run(
                [self._program, *flags], input=dot_text.encode(), capture_output=True, timeout=left
            )
        except subprocess.TimeoutExpired:
            raise VarhideError(f"Graphviz took more than {self._seconds} s; try a smaller depth") from None
        complaints = done.stderr.decode(errors="replace").strip().splitlines()
        if done.returncode or not done.stdout:
            raise VarhideError(
                f"Graphviz failed: {complaints[0] if complaints else f'status {done.returncode}'}"
            )
        if complaints:
            self._warn(f"Graphviz: {complaints[0]}")
        return done.stdout
