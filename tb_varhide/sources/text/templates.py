"""Printing attrs that differ only in the string they end with, as `_class` and original names do."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from google.protobuf.descriptor import FieldDescriptor

from tb_varhide.sources import wire
from tb_varhide.sources.protos import is_map_entry

UNESCAPED = bytes(byte for byte in range(32, 127) if byte not in b"\"'\\")

_MAX_TEMPLATES = 4_000
_MAX_LENGTH = 1_000


class _Template(NamedTuple):
    start: bytes  # all that precedes the string; with the total size, it fixes the structure
    before: str
    after: str


def with_templates(print_entry: Callable[[bytes], str], descriptor: Any) -> Callable[[bytes], str]:
    """`print_entry`, but asked only once for all map entries of one structure."""
    templates: dict[tuple[bytes, int], _Template | None] = {}

    def fill_in(data: bytes) -> str:
        if len(data) > _MAX_LENGTH:
            return print_entry(data)
        # With the same start, an equal outline means that the string needs no escape either.
        outline = data.translate(None, UNESCAPED), len(data)
        template = templates.get(outline)
        if template is not None and data.startswith(template.start):
            return f"{template.before}{data[len(template.start) :].decode()}{template.after}"
        text = print_entry(data)
        if data[-1:] in UNESCAPED and outline not in templates:
            if len(templates) >= _MAX_TEMPLATES:
                templates.clear()
            templates[outline] = _template(data, text, descriptor)
        return text

    return fill_in


def _template(data: bytes, text: str, descriptor: Any) -> _Template | None:
    start = _final_string(data, descriptor)
    if start is None or data[start:].rstrip(UNESCAPED):
        return None
    end = text.rindex('"')
    return _Template(data[:start], text[: end - (len(data) - start)], text[end:])


def _final_string(data: bytes, descriptor: Any) -> int | None:
    """The offset of the string that ends the message both as bytes and as text, if one does."""
    start = 0
    while fields := list(wire.fields(data, start)):
        last = fields[-1]
        field = descriptor.fields_by_number.get(last.number)
        if field is None or last.wire_type != wire.DELIMITED or last.end != len(data):
            return None
        if field.type in (FieldDescriptor.TYPE_STRING, FieldDescriptor.TYPE_BYTES):
            return last.start
        if field.message_type is None or is_map_entry(field.message_type):  # maps are printed sorted
            return None
        start, descriptor = last.start, field.message_type
    return None
