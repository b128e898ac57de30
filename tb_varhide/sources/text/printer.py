"""Printing a message from its wire format, in the layout that TensorFlow prints.

`text_format` is slow, and `str()` leaves maps unsorted and rounds floats in some protobuf versions.
"""

from __future__ import annotations

import math
import re
import struct
from bisect import insort
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor

from tb_varhide.sources import wire
from tb_varhide.sources.messages import Warn
from tb_varhide.sources.protos import is_map_entry, is_repeated
from tb_varhide.sources.text.scalars import FLOAT_MAX
from tb_varhide.sources.text.templates import UNESCAPED, with_templates

_Spell = Callable[[bytes], str]

_ESCAPES = [chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}" for byte in range(256)]
for _char, _escape in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True):
    _ESCAPES[ord(_char)] = f"\\{_escape}"
_VARINT = re.compile(rb"[\x80-\xff]*[\x00-\x7f]")
_PACKED_VALUE = {
    wire.VARINT: _VARINT,
    wire.FIXED32: re.compile(rb".{4}", re.DOTALL),
    wire.FIXED64: re.compile(rb".{8}", re.DOTALL),
}
_FIXED_TYPES = {
    FieldDescriptor.TYPE_FLOAT: wire.FIXED32,
    FieldDescriptor.TYPE_FIXED32: wire.FIXED32,
    FieldDescriptor.TYPE_DOUBLE: wire.FIXED64,
    FieldDescriptor.TYPE_FIXED64: wire.FIXED64,
}
_MAX_REMEMBERED = 4_000  # a larger table misses the processor's cache more than it gains
_MAX_REMEMBERED_LENGTH = 1_000


def print_message(message: Any, warn: Warn) -> bytes:
    printer = _Printer()
    data = message.SerializeToString()
    text = printer.body(data, printer.layout(message.DESCRIPTOR, 0))
    for loss in sorted(printer.losses):
        warn(f"text cannot hold {loss}; write a binary file to keep it")
    return text.encode("ascii")


class _Layout(NamedTuple):
    descriptor: Any
    depth: int
    printers: dict[int, _Spell]  # by the key of a field, made when it is first met
    map_keys: frozenset[int]
    remembered: dict[bytes, str]


class _Printer:
    def __init__(self) -> None:
        self.losses: set[str] = set()
        self._layouts: dict[tuple[Any, int], _Layout] = {}

    def layout(self, descriptor: Any, depth: int) -> _Layout:
        if (descriptor, depth) not in self._layouts:
            map_keys = frozenset(
                field.number << 3 | wire.DELIMITED
                for field in descriptor.fields
                if field.message_type is not None and is_map_entry(field.message_type)
            )
            self._layouts[descriptor, depth] = _Layout(descriptor, depth, {}, map_keys, {})
        return self._layouts[descriptor, depth]

    def body(self, data: bytes, layout: _Layout) -> str:
        _, _, printers, map_keys, remembered = layout
        lines: list[str] = []
        run_start = previous_key = 0
        at, size = 0, len(data)
        while at < size:
            # wire.fields does this more plainly, but at three times the cost.
            key, start = data[at], at + 1
            if key > 127:
                key, start = wire.read_varint(data, at)
            if key & 7 == wire.DELIMITED and data[start] < 128:
                end = start + 1 + data[start]
                start += 1
            else:
                start, end = _value_span(data, start, key)
            whole = data[at:end] if end - at <= _MAX_REMEMBERED_LENGTH else b""
            text = remembered.get(whole)
            if text is None:
                if key not in printers:
                    printers[key] = self._field_printer(key, layout)
                text = printers[key](data[start:end])
                if len(remembered) >= _MAX_REMEMBERED:
                    remembered.clear()
                if whole:
                    remembered[whole] = text
            if key != previous_key:
                previous_key, run_start = key, len(lines)
            if key in map_keys:
                insort(lines, text, run_start)  # an entry's text starts with its key
            else:
                lines.append(text)
            at = end
        return "".join(lines)

    def _field_printer(self, key: int, layout: _Layout) -> _Spell:
        field = layout.descriptor.fields_by_number.get(key >> 3)
        indent = "  " * layout.depth
        wire_type = None if field is None else _wire_type(field)
        is_packed = wire_type in _PACKED_VALUE and key & 7 == wire.DELIMITED and is_repeated(field)
        if field is None or not (is_packed or wire_type == key & 7):
            self.losses.add(f"the unknown field {key >> 3} of {layout.descriptor.name}")
            return lambda data: ""
        if field.message_type is not None:
            inner = self.layout(field.message_type, layout.depth + 1)
            opening, closing = f"{indent}{field.name} {{\n", f"{indent}}}\n"

            def block(data: bytes) -> str:
                return f"{opening}{self.body(data, inner)}{closing}"

            return with_templates(block, field.message_type) if key in layout.map_keys else block
        label, spell = f"{indent}{field.name}: ", self._speller(field)
        if is_packed:
            values = _PACKED_VALUE[_wire_type(field)].findall
            return lambda data: "".join([f"{label}{spell(value)}\n" for value in values(data)])
        return lambda data: f"{label}{spell(data)}\n"

    def _speller(self, field: Any) -> _Spell:
        if field.type == FieldDescriptor.TYPE_ENUM:
            names = {value.number: value.name for value in field.enum_type.values}
            return lambda data: str(names.get(_signed(data), _signed(data)))
        spellers: dict[int, _Spell] = {
            FieldDescriptor.TYPE_STRING: _quoted,
            FieldDescriptor.TYPE_BYTES: _quoted,
            FieldDescriptor.TYPE_BOOL: lambda data: "true" if _signed(data) else "false",
            FieldDescriptor.TYPE_INT32: lambda data: str(_signed(data)),
            FieldDescriptor.TYPE_INT64: lambda data: str(_signed(data)),
            FieldDescriptor.TYPE_UINT32: lambda data: str(_signed(data) % 2**32),
            FieldDescriptor.TYPE_UINT64: lambda data: str(_signed(data) % 2**64),
            FieldDescriptor.TYPE_FIXED32: lambda data: str(int.from_bytes(data, "little")),
            FieldDescriptor.TYPE_FIXED64: lambda data: str(int.from_bytes(data, "little")),
            FieldDescriptor.TYPE_FLOAT: partial(self._real, "<f"),
            FieldDescriptor.TYPE_DOUBLE: partial(self._real, "<d"),
        }
        return spellers[field.type]

    def _real(self, layout: str, data: bytes) -> str:
        (value,) = struct.unpack(layout, data)
        if math.isnan(value):
            text = "-nan" if data[-1] & 128 else "nan"
            if struct.pack(layout, float(text)) != data:
                self.losses.add("the payload of a NaN")
            return text
        if layout == "<f":
            for digits in range(6, 10):
                rounded = float(f"{value:.{digits}g}")
                if abs(rounded) <= FLOAT_MAX and struct.pack(layout, rounded) == data:
                    return repr(rounded)
        return repr(value)


def _wire_type(field: Any) -> int:
    if field.type in (FieldDescriptor.TYPE_MESSAGE, FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES):
        return wire.DELIMITED
    return _FIXED_TYPES.get(field.type, wire.VARINT)


def _value_span(data: bytes, at: int, key: int) -> tuple[int, int]:
    if key & 7 == wire.DELIMITED:
        size, at = wire.read_varint(data, at)
        return at, at + size
    if key & 7 == wire.VARINT:
        return at, wire.read_varint(data, at)[1]
    # What is left is fixed-size, or a group. Groups are unknown fields, which are written last.
    return at, at + {wire.FIXED64: 8, wire.FIXED32: 4}.get(key & 7, len(data))


def _signed(data: bytes) -> int:
    value = wire.read_varint(data, 0)[0]
    return value - 2**64 if value >= 2**63 else value


def _quoted(data: bytes) -> str:
    text = data.decode("latin-1")
    return f'"{text.translate(_ESCAPES)}"' if data.translate(None, UNESCAPED) else f'"{text}"'
