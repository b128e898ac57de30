"""The built front end."""

from __future__ import annotations

from pathlib import Path

from tb_varhide.errors import VarhideError

_FOLDER = Path(__file__).parents[1] / "plugin/static"


def bundled(name: str) -> Path:
    if not (path := _FOLDER / name).is_file():
        raise VarhideError("tb-varhide's front end is not built. Install Node.js, then reinstall.")
    return path
