"""Lets a server stop long work that nobody waits for any more."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar


class Abandoned(Exception):
    """Whoever asked for the work has gone."""


should_stop: ContextVar[Callable[[], bool]] = ContextVar("should_stop", default=lambda: False)


def checkpoint() -> None:
    """Long work calls this between its steps."""
    if should_stop.get()():
        raise Abandoned
