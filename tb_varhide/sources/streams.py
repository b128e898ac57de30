"""Getting bytes out of files, pipes and gzip without holding more than the limit allows."""

from __future__ import annotations

import gzip
import io
import os
import tempfile
import zlib
from contextlib import ExitStack
from typing import IO

from tb_varhide import limits
from tb_varhide.errors import VarhideError

_CHUNK_BYTES = 2**20
_SPOOL_BYTES = 64 * 2**20
_HEAD_BYTES = 4096
_GZIP_MAGIC = b"\x1f\x8b\x08"


def head_of(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    return stream.read(_HEAD_BYTES)


def read_all(stream: IO[bytes]) -> bytes:
    """Everything in `stream`, which is closed so that no second copy stays in memory."""
    with stream:
        size = stream.seek(0, os.SEEK_END)
        _check_size(size, "it is")
        stream.seek(0)
        return stream.read(size)


def spooled(pipe: IO[bytes]) -> IO[bytes]:
    """A seekable copy of a pipe. A long one waits on disk, as it may yet prove too long."""
    with ExitStack() as on_failure:
        copy = on_failure.enter_context(tempfile.SpooledTemporaryFile(_SPOOL_BYTES))
        while chunk := pipe.read(_CHUNK_BYTES):
            _check_size(copy.tell() + len(chunk), "it is")
            copy.write(chunk)
        on_failure.pop_all()
    return copy


def decompressed(stream: IO[bytes]) -> IO[bytes]:
    """What a gzip stream holds; any other stream as it is."""
    if not head_of(stream).startswith(_GZIP_MAGIC):
        return stream
    stream.seek(0)
    size = 0
    try:
        with gzip.GzipFile(fileobj=stream, mode="rb") as content:
            # The size that gzip states can lie, so measure it before keeping anything.
            while chunk := content.read(_CHUNK_BYTES):
                size += len(chunk)
                _check_size(size, "decompressed, it is")
            content.seek(0)
            return io.BytesIO(content.read(size))
    except EOFError:
        raise VarhideError(f"the gzip data is cut off at byte {stream.tell()}") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise VarhideError(f"the gzip data is damaged before byte {stream.tell()} ({error})") from None


def _check_size(size: int, subject: str) -> None:
    if size > limits.MAX_BYTES:
        raise VarhideError(f"{subject} larger than the limit of {limits.MAX_BYTES:,} bytes")
