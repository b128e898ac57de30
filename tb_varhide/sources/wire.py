"""Protobuf's wire format, for looking at bytes whose message type is unknown or that do not parse."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5

_SHORT_VARINTS = [bytes([value]) for value in range(128)]
_MAX_VARINT_BYTES = 10


class Field(NamedTuple):
    number: int
    wire_type: int
    offset: int  # of its key
    start: int  # of its value
    end: int  # beyond the data, if the field is cut off


def varint(value: int) -> bytes:
    if 0 <= value < 128:
        return _SHORT_VARINTS[value]
    value &= 2**64 - 1
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The value, and the offset after it. Raises ValueError if no varint is there."""
    value = 0
    for index, byte in enumerate(data[at : at + _MAX_VARINT_BYTES]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    raise ValueError("not a varint")


def fields(data: bytes, at: int = 0, end: int | None = None) -> Iterator[Field]:
    """The fields of one message, up to the first bytes that are not a field."""
    end = len(data) if end is None else min(end, len(data))
    while at < end:
        try:
            key, start = read_varint(data, at)
            number, wire_type = key >> 3, key & 7
            if wire_type == DELIMITED:
                size, start = read_varint(data, start)
            elif wire_type == VARINT:
                size = read_varint(data, start)[1] - start
            else:
                size = {FIXED64: 8, FIXED32: 4}[wire_type]
        except (ValueError, KeyError):
            return
        if number == 0:
            return
        yield Field(number, wire_type, at, start, start + size)
        at = start + size
