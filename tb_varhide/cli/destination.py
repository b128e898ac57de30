"""Where a command's one file goes: the path given, standard output, or a file that spares the terminal."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from tb_varhide.cli.atomic import check_writable, refuse_input, write_file
from tb_varhide.cli.console import STANDARD_OUTPUT, Console, is_terminal
from tb_varhide.sources import Source
from tb_varhide.sources.messages import errors_at

_STDIN, _STDOUT = 0, 1


class Destination:
    """Made before the work, so that a path that cannot be written fails at once."""

    def __init__(self, given: str | None, source: Source, terminal_suffix: str = "") -> None:
        self._is_our_choice = given is None and is_terminal(sys.stdout)
        self.path = _stem(source) + terminal_suffix if self._is_our_choice else given or "-"
        inputs = source.files or (_STDIN,)
        if self.path == "-":
            with errors_at(STANDARD_OUTPUT):
                refuse_input(_STDOUT, inputs)
        else:
            check_writable(self.path, inputs)

    def write(self, data: bytes, console: Console) -> None:
        if self.path == "-":
            console.print_bytes(data)
        else:
            write_file(self.path, data)
        if self._is_our_choice:
            console.note(f"wrote {self.path}, as standard output is a terminal; -o chooses another place")


def _stem(source: Source) -> str:
    path = Path(source.name).absolute()
    stem = path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
    # TensorBoard would take any file with "tfevents" in its name for an event file.
    is_usable = source.files and stem.strip(".") and "tfevents" not in stem
    return stem.removesuffix(".varhide") if is_usable else "graph"
