"""Put a file in place whole or not at all, as a full disk or a signal may decide."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def replace_file(path: Path, data: bytes) -> None:
    """The name holds the old file or the whole new one, which keeps the old one's permissions."""
    with scratch_folder(path.parent) as scratch:
        temporary = scratch / "new"
        with temporary.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(path, temporary)
        os.replace(temporary, path)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Unlike a temporary file, a file made in here gets the permissions that the umask gives."""
    with tempfile.TemporaryDirectory(prefix=".varhide-", suffix=".tmp", dir=parent) as name:
        yield Path(name)
