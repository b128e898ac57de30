"""Ctrl-C, `kill` and a closed terminal as one exception, so that each cleans up on its way out."""

from __future__ import annotations

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def raise_on_stop_signals() -> None:
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _stop)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off a stop until a few quick steps that belong together are done."""
    received: list[int] = []
    handled = [number for number in _STOP_SIGNALS if signal.getsignal(number) is _stop]
    for number in handled:
        signal.signal(number, lambda number, _: received.append(number))
    try:
        yield
    finally:
        for number in handled:
            signal.signal(number, _stop)
        if received:
            raise Stopped(received[0])


def _stop(number: int, _frame: FrameType | None) -> NoReturn:
    raise Stopped(number)
