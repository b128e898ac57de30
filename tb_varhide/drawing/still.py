"""A view as SVG, PNG, PDF or DOT."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tb_varhide.drawing.bundle import bundled
from tb_varhide.drawing.style import Style
from tb_varhide.errors import VarhideError
from tb_varhide.view.model import View, to_json

_LAYOUT_SECONDS = 30
_CHILD = Path(__file__).with_name("child.py")


def render(view: View, format: str, style: Style, warn: Callable[[str], None]) -> bytes:
    job = {"view": to_json(view), "style": to_json(style)}
    drawn = _draw(job, None) if format == "dot" else _draw_laid_out(job, warn)
    text: bytes = drawn["text"].encode()
    return text if format in ("svg", "dot") else _run_child([format, str(drawn["pngScale"])], text)


def _draw_laid_out(job: dict[str, Any], warn: Callable[[str], None]) -> Any:
    """As in the tab, a layout that fails or runs long gives way to a cheaper one."""
    try:
        return _draw(job, "full", _LAYOUT_SECONDS)
    except VarhideError as failure:
        try:
            drawn = _draw(job, "quick", _LAYOUT_SECONDS)
        except VarhideError:
            drawn = _draw(job, "rows")
        warn(f"this is a simpler layout; for the full one, {failure}")
        return drawn


def _draw(job: dict[str, Any], effort: str | None, seconds: float | None = None) -> Any:
    given = json.dumps(job | {"effort": effort}).encode()
    return json.loads(_run_child(["draw", str(bundled("engine.js"))], given, seconds))


def _run_child(arguments: list[str], given: bytes, seconds: float | None = None) -> bytes:
    # The child finds its libraries wherever this process would.
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    try:
        done = subprocess.run(
            [sys.executable, _CHILD, *arguments],
            input=given,
            capture_output=True,
            timeout=seconds,
            env=variables,
        )
    except subprocess.TimeoutExpired:
        raise VarhideError(f"drawing took more than {seconds} s; try a smaller depth") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        raise VarhideError(f"drawing failed: {said[0] if said else f'status {done.returncode}'}")
    return done.stdout
