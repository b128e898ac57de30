"""Translating printed text straight to the wire format.

Printers put one field on a line and indent each level by two spaces, so a message's fields can be split
apart without tokenizing, and most of them (`attr { key: "T" ... }`) recur and are translated once.
A block that departs from this layout in any way goes to `text_format` whole.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from tb_varhide import limits
from tb_varhide.sources import wire
from tb_varhide.sources.protos import is_map_entry, is_repeated, message_class
from tb_varhide.sources.text import general
from tb_varhide.sources.text.scalars import Encoder, encoder_for, varint

_MAX_REMEMBERED = 4_000  # a larger table misses the processor's cache more than it gains
_MAX_REMEMBERED_LENGTH = 4_000
_MAX_REMEMBERED_LINE = 30  # a longer one is a node's name, which would only crowd the table
_LONG_BLOCK = 2**18


class NotPrinted(Exception):
    """The text may be legal, but it is not as a printer writes it."""


class _Field(NamedTuple):
    key: bytes
    slot: int  # a bit that two fields share if a message may hold only one of them; 0 if repeated
    encode: Encoder | None
    message: Any


class Layout:
    """How the fields of one message type look at one depth."""

    def __init__(self, descriptor: Any, depth: int, translator: Translator) -> None:
        self.descriptor = descriptor
        self.depth = depth
        self.indent = "  " * depth
        self.closing = f"\n{self.indent}}}"
        self.split = re.compile(f"\n{self.indent}(?=[A-Za-z_])").split
        self.short_field = lru_cache(_MAX_REMEMBERED)(lambda text: translator.field(text, self, 0))
        self.fields: dict[str, _Field] = {}  # by what precedes the first space
        for field in descriptor.fields:
            first_of_group = field.containing_oneof.fields[0] if field.containing_oneof else field
            slot = 0 if is_repeated(field) else 1 << first_of_group.index
            if field.message_type is not None:
                key = varint(field.number << 3 | wire.DELIMITED)
                self.fields[field.name] = _Field(key, slot, None, field.message_type)
            elif scalar := encoder_for(field):
                key = varint(field.number << 3 | scalar[0])
                self.fields[f"{field.name}:"] = _Field(key, slot, scalar[1], None)


class Translator:
    def __init__(
        self, drop_unknown: bool, report: Callable[[int], None], *, printed_only: bool = False
    ) -> None:
        self._drop_unknown, self._printed_only = drop_unknown, printed_only
        self._report = report
        self.layout = cache(lambda descriptor, depth: Layout(descriptor, depth, self))

    def field(self, text: str, layout: Layout, offset: int) -> tuple[bytes, int]:
        """One field's bytes and slot. `offset` is about where it is in the file, for reporting progress.

        Raises TextError if `text_format` refuses a block inside it, which a wrong split can also cause.
        """
        name, _, value = text.partition(" ")
        if name not in layout.fields:
            raise NotPrinted
        key, slot, encode, message = layout.fields[name]
        if encode is not None:
            try:
                return key + encode(value), slot
            except ValueError:
                raise NotPrinted from None
        if value.startswith("{\n") and value.endswith(layout.closing) and layout.depth < limits.MAX_NESTING:
            body = self._body(value[1 : -len(layout.closing)], self.layout(message, layout.depth + 1), offset)
            return key + varint(len(body)) + body, slot
        raise NotPrinted

    def _body(self, text: str, layout: Layout, offset: int) -> bytes:
        try:
            return self._printed_body(text, layout, offset)
        except NotPrinted:
            if self._printed_only or is_map_entry(layout.descriptor):
                raise
            message = message_class(layout.descriptor)()
            general.parse_into(
                message,
                text,
                depth=layout.depth,
                drop_unknown=self._drop_unknown,
                report=lambda at: self._report(offset + at),
            )
            data: bytes = message.SerializeToString()
            return data

    def _printed_body(self, text: str, layout: Layout, offset: int) -> bytes:
        before_first, *fields = layout.split(text)
        if before_first:
            raise NotPrinted
        is_long = len(text) > _LONG_BLOCK
        parts = []
        filled = 0
        for field in fields:
            may_recur = len(field) <= (_MAX_REMEMBERED_LENGTH if field[-1] == "}" else _MAX_REMEMBERED_LINE)
            data, slot = layout.short_field(field) if may_recur else self.field(field, layout, offset)
            if filled & slot:
                raise NotPrinted
            filled |= slot
            parts.append(data)
            if is_long:
                offset += len(field)
                self._report(offset)
        return b"".join(parts)
