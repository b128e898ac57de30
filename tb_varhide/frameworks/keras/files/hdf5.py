"""The outline of an HDF5 file: groups, names and shapes. No value is read, and no link is followed."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import IO

from tb_varhide import limits
from tb_varhide.errors import VarhideError

_SCRIPT = Path(__file__).with_name("hdf5_process.py")


@dataclass(frozen=True, eq=False)
class Array:
    shape: tuple[int, ...]
    dtype: str


@dataclass(eq=False)
class Group:
    texts: dict[str, list[str]] = field(default_factory=dict)  # its attributes
    groups: dict[str, Group] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)

    def text(self, key: str) -> str | None:
        return next(iter(self.texts.get(key, ())), None)

    def at(self, path: str) -> Group | None:
        group: Group | None = self
        for part in filter(None, path.split("/")):
            group = group.groups.get(part) if group else None
        return group

    def walk(self) -> Iterator[Group]:
        queue = [self]
        for group in queue:
            yield group
            queue += group.groups.values()


def read_outline(stream: IO[bytes], start: int = 0, size: int | None = None) -> Group:
    """Of the HDF5 file that lies at `start` in a seekable stream."""
    if find_spec("h5py") is None:
        raise VarhideError("reading HDF5 needs h5py; run `pip install h5py`")
    size = stream.seek(0, os.SEEK_END) if size is None else size
    root = Group()
    with subprocess.Popen(
        [sys.executable, _SCRIPT, *map(str, (size, limits.MAX_SCOPE_DEPTH, limits.MAX_HDF5_STALL_SECONDS))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    ) as process:
        assert process.stdin and process.stdout
        try:
            for line in process.stdout:
                match json.loads(line) if line.endswith(b"\n") else None:
                    case ["read", offset, length]:
                        stream.seek(start + offset)
                        process.stdin.write(stream.read(length).ljust(length, b"\0"))
                        process.stdin.flush()
                    case ["group", path, texts]:
                        _made(root, path).texts |= texts
                    case ["array", [*path, name], shape, dtype]:
                        _made(root, path).arrays[name] = Array(tuple(shape), dtype)
                    case ["fault", sentence]:
                        raise VarhideError(sentence)
                    case ["end"]:
                        return root
        finally:
            process.kill()
    raise VarhideError("the HDF5 data is damaged: the HDF5 library crashed or stalled on it")


def _made(group: Group, path: list[str]) -> Group:
    """On Windows, Keras joins the parts of a path with backslashes."""
    for part in "\\".join(path).split("\\", limits.MAX_SCOPE_DEPTH) if path else ():
        group = group.groups.setdefault(part, Group())
    return group
