"""Writing a file so that its name never holds a part of it, and never takes the place of the input."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from tb_varhide.errors import VarhideError
from tb_varhide.sources.messages import errors_at
from tb_varhide.whole_files import replace_file

_STANDARD_OUTPUTS = (1, 2)


def is_same_file(first: str | Path | int, second: str | Path | int) -> bool:
    """Each is a path or a file descriptor."""
    try:
        return os.path.samestat(os.stat(first), os.stat(second))
    except OSError:
        return False


def refuse_input(output: str | Path | int, inputs: Iterable[Path | int]) -> None:
    if os.path.isfile(output) and any(is_same_file(output, file) for file in inputs):
        raise VarhideError("it is the input, which is never overwritten")


def check_writable(path: str, inputs: Iterable[Path | int]) -> None:
    """Fail before the work, where that can be foreseen."""
    with errors_at(path):
        refuse_input(path, inputs)
        if os.path.isdir(path) or path.endswith(("/", os.sep)):
            raise VarhideError("it is a folder, and the output is a file")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            raise VarhideError("it is read-only")
        if not is_stream(path):
            check_folder(Path(os.path.realpath(path)).parent)


def check_folder(folder: Path) -> None:
    if not folder.is_dir():
        raise VarhideError(f"there is no folder {folder}")
    if not os.access(folder, os.W_OK):
        raise VarhideError(f"the folder {folder} is read-only")


def write_file(path: str, data: bytes) -> None:
    with errors_at(path):
        if is_stream(path):
            with open(path, "ab") as stream:
                stream.write(data)
        else:
            replace_file(Path(os.path.realpath(path)), data)


def is_stream(path: str) -> bool:
    """A device, a pipe or a file that the shell opened for us: replacing it would cut off its reader."""
    return os.path.exists(path) and (
        not os.path.isfile(path)
        or is_same_file(Path(path).parent, "/dev/fd")
        or any(is_same_file(path, descriptor) for descriptor in _STANDARD_OUTPUTS)
    )
