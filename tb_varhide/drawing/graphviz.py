"""Running Graphviz's `dot`."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable

from tb_varhide.errors import VarhideError

_FULL_SECONDS, _QUICK_SECONDS = 30, 120
# At most 8,640 pixels a side, since the bitmap of a large graph would take gigabytes.
_PNG_SCALE = ("-Gdpi=144", "-Gsize=60,60")
_FULL_LAYOUT = ("-Gnewrank=true",)
# These four go together: nslimit alone trips an assertion in Graphviz.
_QUICK_LAYOUT = ("-Gnslimit=1", "-Gnslimit1=1", "-Gmclimit=0.2", "-Gsplines=line")


def find_dot() -> str:
    program = shutil.which("dot")
    if program is None:
        raise VarhideError(
            "drawing needs Graphviz's `dot` on the PATH: install it with `apt install graphviz`, "
            "`brew install graphviz` or `conda install graphviz`, or write a .dot file instead"
        )
    return program


def render(dot_text: str, format: str, warn: Callable[[str], None]) -> bytes:
    """The picture as svg, png or pdf. A layout that fails or runs long gives way to a cheaper one."""
    command = [find_dot(), f"-T{format}", *(_PNG_SCALE if format == "png" else ())]
    try:
        return _run([*command, *_FULL_LAYOUT], dot_text, _FULL_SECONDS, warn)
    except VarhideError as failure:
        picture = _run([*command, *_QUICK_LAYOUT], dot_text, _QUICK_SECONDS, warn)
        warn(f"this is a simpler layout; for the full one, {failure}")
        return picture


def _run(command: list[str], dot_text: str, seconds: int, warn: Callable[[str], None]) -> bytes:
    try:
        done = subprocess.run(command, input=dot_text.encode(), capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise VarhideError(f"Graphviz took more than {seconds} s; try a smaller depth") from None
    complaints = done.stderr.decode(errors="replace").strip().splitlines()
    if done.returncode or not done.stdout:
        raise VarhideError(f"Graphviz failed: {complaints[0] if complaints else f'status {done.returncode}'}")
    if complaints:
        warn(f"Graphviz: {complaints[0]}")
    return done.stdout
