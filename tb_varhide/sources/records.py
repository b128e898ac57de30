"""The records of an event file, which may be damaged or still being written."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterator
from typing import IO

from tb_varhide import limits
from tb_varhide.event_files import checksum
from tb_varhide.sources.messages import Warn

_HEADER = struct.Struct("<Q4s")
_FOOTER_BYTES = 4
_VERSION_OFFSET = _HEADER.size + 11  # past the first event's time, and its version's key and length


def is_event_file(head: bytes) -> bool:
    """By its first record's checksum or, if that is damaged, by the version that the record holds."""
    return _starts_with_length(head) or head.startswith(b"brain.Event:", _VERSION_OFFSET)


def read_records(stream: IO[bytes], report: Warn) -> Iterator[tuple[int, bytes]]:
    """The offset and data of each sound record. What is wrong with the others goes to `report`."""
    size, offset = stream.seek(0, os.SEEK_END), stream.seek(0)
    while offset < size:
        header = stream.read(_HEADER.size)
        if len(header) < _HEADER.size:
            report(_cut_off(offset))
            return
        if not _starts_with_length(header):
            report(f"the length of the record at byte {offset} fails its checksum, so the rest is unreadable")
            return
        length = _HEADER.unpack(header)[0]
        end = offset + _HEADER.size + length + _FOOTER_BYTES
        if end > size:
            report(_cut_off(offset))
            return
        if length > limits.MAX_BYTES:
            report(f"the record at byte {offset} is larger than the limit of {limits.MAX_BYTES:,} bytes")
            stream.seek(end)
        else:
            data = stream.read(length)
            if stream.read(_FOOTER_BYTES) == checksum(data):
                yield offset, data
            else:
                report(f"the record at byte {offset} fails its checksum")
        offset = end


def _starts_with_length(head: bytes) -> bool:
    return len(head) >= _HEADER.size and _HEADER.unpack_from(head)[1] == checksum(head[:8])


def _cut_off(offset: int) -> str:
    return f"the last record, at byte {offset}, is cut off or still being written"
