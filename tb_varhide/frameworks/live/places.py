"""Where in the user's code something happens, and what that code calls an object."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from types import FrameType
from typing import Any

_FRAMEWORKS = frozenset({"tb_varhide", "torch", "keras", "tf_keras", "tensorflow", "jax"})
_INSTALLED = ("site-packages", "dist-packages")
_OWN_FOLDER = __file__[: __file__.rindex("tb_varhide") + len("tb_varhide")]
_STANDARD_FOLDER = os.path.dirname(os.__file__)


def user_place() -> str | None:
    """The line that is running outside the frameworks, as "train.py:12"."""
    return first_place((frame.f_code.co_filename, frame.f_lineno) for frame in frames())


def first_place(lines: Iterable[tuple[str, int]]) -> str | None:
    """`lines` are files and line numbers, innermost first. No folder is told, since logs get shared."""
    return next(
        (f"{os.path.basename(file)}:{line}" for file, line in lines if _origin(file) != _PLUMBING), None
    )


def name_in_running_code(matches: Callable[[Any], bool]) -> str | None:
    """An attribute of a `self` that holds the object, or else a variable, which may be just that of a loop.

    The user's code counts before a library's, and a caller before what it calls: in `update(d_optimizer)`,
    that name says more than the parameter's.
    """
    outermost_first = [f for f in frames() if _origin(f.f_code.co_filename) != _PLUMBING][::-1]
    for frame in sorted(outermost_first, key=lambda frame: _origin(frame.f_code.co_filename)):
        attributes = getattr(frame.f_locals.get("self"), "__dict__", {})
        for names in (attributes, frame.f_locals, frame.f_globals):
            for name, value in list(names.items()):
                if matches(value) and name.isidentifier() and name != "self" and not name.startswith("_"):
                    return name
    return None


def is_users_file(file: str | None) -> bool:
    return file is not None and _origin(file) == _USER


def frames() -> Iterator[FrameType]:
    """Innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


_USER, _LIBRARY, _PLUMBING = range(3)


@lru_cache(maxsize=4096)
def _origin(file: str) -> int:
    folders = file.split(os.sep)
    if installed := [place for place, folder in enumerate(folders[:-1]) if folder in _INSTALLED]:
        return _PLUMBING if folders[installed[-1] + 1] in _FRAMEWORKS else _LIBRARY
    return _PLUMBING if file.startswith((_OWN_FOLDER + os.sep, _STANDARD_FOLDER, "<frozen")) else _USER
