"""Everything that a command tells the user: results on standard output, the rest on standard error."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from tb_varhide.cli.progress import ProgressBar
from tb_varhide.errors import VarhideError
from tb_varhide.wording import encodable, printable

STANDARD_OUTPUT = "standard output"

_RED, _YELLOW = 31, 33


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def _encoded(text: str, stream: TextIO | None) -> bytes:
    encoding = stream.encoding if stream else "utf-8"
    return encodable(text, encoding).encode(encoding)


class Console:
    def __init__(self) -> None:
        is_live = is_terminal(sys.stderr) and os.environ.get("TERM") != "dumb"
        self.progress = ProgressBar(enabled=is_live)
        self._has_colour = is_live and not os.environ.get("NO_COLOR")
        self.subject: str | None = None  # the file or run being worked on
        self._warned: set[str] = set()

    @contextmanager
    def naming_subject(self) -> Iterator[None]:
        """For code that sees only a graph, and so cannot say which file its errors are about."""
        try:
            yield
        except VarhideError as error:
            raise VarhideError(self.about_subject(str(error))) from None

    def about_subject(self, cause: str) -> str:
        return f"{self.subject}: {cause}" if self.subject else cause

    def note(self, text: str) -> None:
        self._tell(printable(text))

    def warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._tell(f"tb-varhide: {self._coloured('warning:', _YELLOW)} {printable(text)}")

    def error(self, text: str) -> None:
        self._tell(f"tb-varhide: {self._coloured('error:', _RED)} {printable(text)}")

    def print_lines(self, lines: Iterable[str]) -> None:
        text = "".join(f"{printable(line)}\n" for line in lines)
        self.print_bytes(_encoded(text, sys.stdout))

    def print_bytes(self, data: bytes) -> None:
        if sys.stdout is None:
            raise VarhideError(f"{STANDARD_OUTPUT}: it is closed")
        # Not through sys.stdout, which would try again at exit to write what a closed pipe refused.
        self.progress.close()
        try:
            with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
                stream.write(data)
        except OSError as error:
            raise VarhideError(f"{STANDARD_OUTPUT}: {error.strerror}") from None

    def _coloured(self, text: str, colour: int) -> str:
        return f"\x1b[1;{colour}m{text}\x1b[0m" if self._has_colour else text

    def _tell(self, line: str) -> None:
        if sys.stderr is not None:
            # A message that cannot be shown is no reason to lose the result.
            with self.progress.set_aside(), suppress(OSError):
                os.write(sys.stderr.fileno(), _encoded(f"{line}\n", sys.stderr))
