"""A progress bar that appears only once work has taken a while, and leaves nothing behind."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

from tb_varhide.wording import printable

if TYPE_CHECKING:
    from tqdm import tqdm

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_LAYOUT = "{percentage:3.0f}% |{bar:24}| {desc}"


class ProgressBar:
    """A thread draws it, so that its clock runs through steps that cannot say how far they are."""

    def __init__(self, *, enabled: bool) -> None:
        self._enabled = enabled
        self._step: tuple[str, float, float] | None = None
        self._done = 0.0
        self._part = ("", 0, 1)
        self._bar: tqdm[NoReturn] | None = None
        self._drawing = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> None:
        if self._enabled:
            threading.Thread(target=self._keep_drawing, args=[time.monotonic()], daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def start_part(self, name: str, index: int, count: int) -> None:
        """The steps that follow fill one of `count` equal parts of the bar."""
        self._part = (f" {name}" if count > 1 else "", index, count)

    def start_step(self, verb: str, start: float, end: float) -> None:
        self._step, self._done = (verb, start, end), 0.0

    def advance(self, fraction_of_step: float) -> None:
        self._done = fraction_of_step

    @contextmanager
    def set_aside(self) -> Iterator[None]:
        """Clear the bar's line for a message."""
        with self._drawing:
            if self._bar is not None:
                self._bar.clear()
            yield

    def close(self) -> None:
        self._closed.set()
        with self._drawing:
            if self._bar is not None:
                self._bar.close()
                self._bar = None

    def _keep_drawing(self, started: float) -> None:
        self._closed.wait(_QUIET_SECONDS)
        while not self._closed.is_set():
            self._draw(time.monotonic() - started)
            self._closed.wait(_REDRAW_SECONDS)

    def _draw(self, seconds: float) -> None:
        from tqdm import tqdm

        with self._drawing:
            if self._step is None or self._closed.is_set():
                return
            (verb, start, end), (name, index, count) = self._step, self._part
            done = (index + start + (end - start) * self._done) / count
            text = printable(f"{tqdm.format_interval(seconds)} {verb}{name}")
            if self._bar is None:
                tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a signal would leak
                self._bar = tqdm(desc=text, total=1, initial=done, leave=False, bar_format=_LAYOUT)
            self._bar.n = done
            self._bar.set_description_str(text)
