"""Single values, from the spelling that printers give them to the wire format.

Any other spelling raises ValueError, even a legal one: judging it is left to `text_format`.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Callable
from functools import partial
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from tb_varhide.sources import wire

Encoder = Callable[[str], bytes]

_FLOAT_MAX = float.fromhex("0x1.fffffep127")
_SHORT_VARINTS = [bytes([value]) for value in range(128)]
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_REAL = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?|inf)|nan")
_ODD_ESCAPE = re.compile(r"""\\(?![0-3][0-7][0-7]|[nrt"'])""")
_INTEGER_RANGES = {
    FieldDescriptor.TYPE_INT32: range(-(2**31), 2**31),
    FieldDescriptor.TYPE_INT64: range(-(2**63), 2**63),
    FieldDescriptor.TYPE_UINT32: range(2**32),
    FieldDescriptor.TYPE_UINT64: range(2**64),
}


def varint(value: int) -> bytes:
    if 0 <= value < 128:
        return _SHORT_VARINTS[value]
    if 0 < value < 128 * 128:  # the length of nearly every node
        return bytes((value & 127 | 128, value >> 7))
    value &= 2**64 - 1
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def encoder_for(field: Any) -> tuple[int, Encoder] | None:
    """The field's wire type and the encoder of its values. None for messages and for rare types."""
    if field.type in _INTEGER_RANGES:
        return wire.VARINT, partial(_integer, _INTEGER_RANGES[field.type])
    if field.type == FieldDescriptor.TYPE_ENUM:
        numbers = {value.name: varint(value.number) for value in field.enum_type.values}
        return wire.VARINT, partial(_word, numbers)
    others: dict[int, tuple[int, Encoder]] = {
        FieldDescriptor.TYPE_BOOL: (wire.VARINT, partial(_word, {"false": b"\0", "true": b"\1"})),
        FieldDescriptor.TYPE_FLOAT: (wire.FIXED32, _float),
        FieldDescriptor.TYPE_DOUBLE: (wire.FIXED64, _double),
        FieldDescriptor.TYPE_STRING: (wire.DELIMITED, partial(_quoted, True)),
        FieldDescriptor.TYPE_BYTES: (wire.DELIMITED, partial(_quoted, False)),
    }
    return others.get(field.type)


def _integer(allowed: range, text: str) -> bytes:
    if not _INTEGER.fullmatch(text) or int(text) not in allowed:
        raise ValueError
    return varint(int(text))


def _word(encodings: dict[str, bytes], text: str) -> bytes:
    if text not in encodings:
        raise ValueError
    return encodings[text]


def _float(text: str) -> bytes:
    # Protobuf versions differ on what lies just past the largest float.
    if not _REAL.fullmatch(text) or (abs(float(text)) > _FLOAT_MAX and "inf" not in text):
        raise ValueError
    return struct.pack("<f", float(text))


def _double(text: str) -> bytes:
    if not _REAL.fullmatch(text):
        raise ValueError
    return struct.pack("<d", float(text))


def _quoted(must_be_utf8: bool, text: str) -> bytes:
    if len(text) < 2 or text[0] != '"' or text[-1] != '"' or "\n" in text:
        raise ValueError
    text = text[1:-1]
    if "\\" in text:
        escapes = text.replace("\\\\", "_")
        if _ODD_ESCAPE.search(escapes) or escapes.count('"') != escapes.count('\\"'):
            raise ValueError
        data = text.encode("ascii").decode("unicode_escape").encode("latin-1")
        if must_be_utf8:
            data.decode()
    elif '"' in text:
        raise ValueError
    else:
        data = text.encode()
    return varint(len(data)) + data
