"""The members of a `.keras` archive. Its weights are looked at where they lie."""

from __future__ import annotations

import os
import shutil
import struct
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.files.document import check_size
from tb_varhide.frameworks.keras.files.hdf5 import Group, read_outline

CONFIG, METADATA, WEIGHTS = "config.json", "metadata.json", "model.weights.h5"

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)
_MEMBER_HEADER = struct.Struct("<26xHH")  # ends with the lengths of the two fields that follow it


@dataclass(frozen=True)
class Members:
    config: bytes
    metadata: bytes
    weights: Group | None


def zipped_members(stream: IO[bytes]) -> Members:
    try:
        with zipfile.ZipFile(stream) as archive:
            names = archive.namelist()
            if CONFIG not in names:
                raise VarhideError(f"not a .keras archive: it has no {CONFIG}")
            config, metadata = (
                _unpack(archive, name) if name in names else b"" for name in (CONFIG, METADATA)
            )
            return Members(config, metadata, _weights(archive, stream) if WEIGHTS in names else None)
    except VarhideError:
        raise
    except _DAMAGE as error:
        raise VarhideError(f"not a readable .keras archive: {' '.join(str(error).split())[:200]}") from None


def unzipped_members(folder: Path) -> Members:
    config, metadata = (
        _read(path) if path.is_file() else b"" for path in (folder / CONFIG, folder / METADATA)
    )
    if not (folder / WEIGHTS).is_file():
        return Members(config, metadata, None)
    with (folder / WEIGHTS).open("rb") as weights:
        return Members(config, metadata, read_outline(weights))


def _read(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes()


def _member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    member = archive.getinfo(name)
    # zipfile cannot stop the other methods part way, and Keras does not write them.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise VarhideError(f"not a .keras archive: its {name} is neither stored nor deflated")
    return member


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    member = _member(archive, name)
    check_size(member.file_size)
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _weights(archive: zipfile.ZipFile, stream: IO[bytes]) -> Group:
    """zipfile seeks by reading a member again from its start, so its own stream will not do."""
    member = _member(archive, WEIGHTS)
    with archive.open(member) as content:
        if member.compress_type == zipfile.ZIP_STORED:
            stream.seek(member.header_offset)
            lengths = _MEMBER_HEADER.unpack(stream.read(_MEMBER_HEADER.size))
            start = stream.tell() + sum(lengths)
            return read_outline(stream, start, min(member.file_size, stream.seek(0, os.SEEK_END) - start))
        if member.file_size > limits.MAX_BYTES:
            raise VarhideError(
                f"its {WEIGHTS} unpacks to more than {limits.MAX_BYTES:,} bytes; unzip it first"
            )
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(content, copy)
            return read_outline(copy)
