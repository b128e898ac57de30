"""A script that lists an HDF5 file. It runs apart, as the HDF5 library may crash or spin on a damaged one.

It has no file of its own. It writes lines of JSON: `["read", offset, length]`, to which the answer is those
bytes; `["group", path, texts]`; `["array", path, shape, dtype]`; `["fault", sentence]`; and `["end"]`.
"""

from __future__ import annotations

import faulthandler
import io
import json
import math
import os
import re
import sys
from typing import Any

import h5py

# Keras cuts a long list of names into `layer_names0`, `layer_names1` and so on.
_WANTED = re.compile(r"(name|model_config|keras_version|layer_names|weight_names)([0-9]{0,9})")


class _ForeignError(Exception):
    def __init__(self, path: list[str], fault: str) -> None:
        super().__init__(f"not an HDF5 file as Keras writes it: {'/'.join(path)[:80]!r} {fault}")


class _ParentsFile(io.RawIOBase):
    def __init__(self, size: int) -> None:
        self._size, self._position = size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        length = max(0, min(len(buffer), self._size - self._position))
        if length:
            _say("read", self._position, length)
            memoryview(buffer)[:length] = sys.stdin.buffer.read(length)
            self._position += length
        return length


def _say(*message: object) -> None:
    print(json.dumps(message), flush=True)


def _list(size: int, max_depth: int, patience: int) -> None:
    faulthandler.dump_traceback_later(patience, exit=True)
    root = h5py.File(_ParentsFile(size), "r")["/"]
    seen: set[int] = set()
    stack: list[tuple[Any, list[str]]] = [(root, [])]
    while stack:
        group, path = stack.pop()
        faulthandler.dump_traceback_later(patience, exit=True)
        if hash(group.id) in seen:
            raise _ForeignError(path, "leads to a group for the second time")
        if len(path) > max_depth:
            raise _ForeignError(path, f"is nested more than {max_depth} deep")
        seen.add(hash(group.id))
        _say("group", path, _texts(group.attrs))
        inner = []
        for name in map(_decoded, group):
            if "/" in name or not isinstance(group.get(name, getlink=True), h5py.HardLink):
                raise _ForeignError([*path, name], "is a link")
            if isinstance(item := group[name], h5py.Dataset):
                _say_array(item, [*path, name], size)
            elif isinstance(item, h5py.Group):
                inner.append((item, [*path, name]))
        stack += reversed(inner)


def _say_array(dataset: Any, path: list[str], file_size: int) -> None:
    # Even the shape of a virtual dataset comes from other files.
    if dataset.is_virtual or dataset.external:
        raise _ForeignError(path, "has its values in another file")
    shape = dataset.shape or ()
    if dataset.compression is None and math.prod(shape) * dataset.dtype.itemsize > file_size:
        raise _ForeignError(path, f"declares the shape {shape}, which the file is too small to hold")
    # HDF5 has no bfloat16, so Keras stores it as two opaque bytes.
    _say("array", path, shape, "bfloat16" if dataset.dtype.str == "|V2" else dataset.dtype.name)


def _texts(attrs: Any) -> dict[str, list[str]]:
    matches = filter(None, (_WANTED.fullmatch(_decoded(key)) for key in attrs))
    texts: dict[str, list[str]] = {}
    for match in sorted(matches, key=lambda match: int(match[2] or 0)):
        value = attrs[match[0]]
        texts.setdefault(match[1], []).extend(map(_decoded, getattr(value, "flat", [value])))
    return texts


def _decoded(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


if __name__ == "__main__":
    try:
        _list(*map(int, sys.argv[1:]))
    except _ForeignError as error:
        _say("fault", str(error))
    except Exception as error:  # h5py reports damage as half a dozen types
        _say("fault", f"the HDF5 data is damaged or cut off: {' '.join(str(error).split())[:200]}")
    _say("end")
