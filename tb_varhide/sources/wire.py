"""The outermost fields of a binary proto, so that its nodes can be counted before they take memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5

_FIXED_SIZES = {FIXED64: 8, FIXED32: 4}
_MAX_VARINT_BYTES = 10


class Field(NamedTuple):
    number: int
    wire_type: int
    end: int  # beyond the data, if the field is cut off


def fields(data: bytes) -> Iterator[Field]:
    """Up to the first bytes that are not a field."""
    at = 0
    while at < len(data):
        key, at = _read_varint(data, at)
        number, wire_type = key >> 3, key & 7
        if number == 0 or wire_type not in (VARINT, DELIMITED, *_FIXED_SIZES):
            return
        if wire_type in _FIXED_SIZES:
            at += _FIXED_SIZES[wire_type]
        else:
            value, at = _read_varint(data, at)
            at += value if wire_type == DELIMITED else 0
        yield Field(number, wire_type, at)


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The value and the offset after it, which lies beyond the data if no varint is there."""
    value = 0
    for index, byte in enumerate(data[at : at + _MAX_VARINT_BYTES]):
        value |= (byte & 127) << 7 * index
        if byte < 128:
            return value, at + index + 1
    return 0, len(data) + 1
