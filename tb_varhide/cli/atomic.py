"""Writing a file so that its name never holds a part of it, and never takes the place of the input."""

from __future__ import annotations

import os
import stat
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tb_varhide.errors import VarhideError
from tb_varhide.sources.messages import errors_at

_OPEN_FILES = "/proc/self/fd"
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


def replace_file(path: Path, data: bytes) -> None:
    temporary = temporary_path(path.parent)
    try:
        nameless = _open_nameless(path.parent)
        with open(temporary, "xb") if nameless is None else open(nameless, "wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
            if nameless is not None:
                # Only with a dir_fd, which an absolute path leaves unused, does Python follow the link.
                os.link(f"{_OPEN_FILES}/{nameless}", temporary, src_dir_fd=nameless)
        with suppress(FileNotFoundError):
            temporary.chmod(stat.S_IMODE(path.stat().st_mode))
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def temporary_path(folder: Path) -> Path:
    return folder / f".varhide-{uuid.uuid4().hex[:12]}.tmp"


def _open_nameless(folder: Path) -> int | None:
    """A file that not even `kill -9` leaves behind, where the system has such files."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir(_OPEN_FILES):
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def is_stream(path: str) -> bool:
    """A device, a pipe or a file that the shell opened for us: replacing it would cut off its reader."""
    return os.path.exists(path) and (
        not os.path.isfile(path)
        or is_same_file(Path(path).parent, "/dev/fd")
        or any(is_same_file(path, descriptor) for descriptor in _STANDARD_OUTPUTS)
    )
