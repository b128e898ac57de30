"""Parsing a text proto: quickly as far as it has a printer's layout, and from there on with `text_format`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from google.protobuf.message import DecodeError

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.sources.messages import Progress, Warn
from tb_varhide.sources.text import general
from tb_varhide.sources.text.blocks import NotPrinted, Translator
from tb_varhide.sources.text.forms import Forms
from tb_varhide.sources.text.general import TextError
from tb_varhide.sources.text.tokens import line_at

_BLANK = re.compile(r"\s+|#.*", re.ASCII)
_NEXT_FIELD = re.compile(r"\n[a-z]")
_UNKNOWN_FIELD = re.compile(r'Message type "(?:\w+\.)?([\w.]+)" has no field named "([^"]{1,80})')
_PLACE_AND_LINE = re.compile(r"""^\d+(:\d+)? : ('.*?': (?=[A-Z'"]|invalid|could))?""", re.DOTALL)
_PACKAGE = re.compile(r'(?<=")(tensorboard|tb_varhide)\.')
_AT_THE_END = ("got .", 'Expected "}".', 'Expected ">".')
_MAX_CAUSE_LENGTH = 160
_CHARS_PER_REPORT = 2**18


def parse(text: str, message_type: Any, warn: Warn, progress: Progress | None = None) -> Any:
    """What `text_format.Parse` gives, except that unknown fields are dropped with a warning."""
    report = _reporter(progress, len(text))
    try:
        try:
            message = _parse(text, message_type, False, report)
        except TextError as error:
            unknown = _UNKNOWN_FIELD.search(error.cause)
            if unknown is None:
                raise
            message = _parse(text, message_type, True, report)
            warn(
                f"line {error.line}: {unknown[1]} has no field {unknown[2]!r}, perhaps one from a newer "
                "TensorFlow; it and all other unknown fields are dropped"
            )
    except TextError as error:
        raise VarhideError(_describe(error)) from None
    if progress is not None:
        progress(1.0)
    return message


def _parse(text: str, message_type: Any, drop_unknown: bool, report: Callable[[int], None]) -> Any:
    data, offset = _translate_start(text, message_type.DESCRIPTOR, Translator(drop_unknown, report), report)
    try:
        message = message_type.FromString(data)
    except (DecodeError, RecursionError):  # the bytes are sound, so only protobuf's own limits are left
        raise TextError(f"it is too large for memory, or nested about {limits.MAX_NESTING} deep") from None
    # Spaces stand in for what precedes the rest on its first line, so that columns stay right.
    rest = " " * (offset - text.rfind("\n", 0, offset) - 1) + text[offset:]
    try:
        general.parse_into(
            message, rest, depth=0, drop_unknown=drop_unknown, report=lambda at: report(offset + at)
        )
    except TextError as error:
        raise TextError(error.cause, line_at(text, offset) + (error.line or 1) - 1, error.column) from None
    return message


def _translate_start(
    text: str, descriptor: Any, translator: Translator, report: Callable[[int], None]
) -> tuple[bytes, int]:
    """The wire format of the leading top-level fields that translate, and the offset of the first other."""
    layout = translator.layout(descriptor, 0)
    forms = _forms_of(descriptor)
    data = bytearray()
    offset, filled = _skip_blanks(text, 0), 0
    while offset < len(text):
        end = _field_end(text, offset)
        following = end + 1 if _NEXT_FIELD.match(text, end) else _skip_blanks(text, end)
        if following < len(text) and not text[following].isalpha():  # a `,` or `;` belongs to this field
            break
        if not (field := forms.fill(written := text[offset:end])):
            try:
                field, slot = translator.field(written, layout, offset)
            except (NotPrinted, TextError):
                break
            if filled & slot:
                break
            filled |= slot
        data += field
        offset = following
        report(offset)
    return bytes(data), offset


def _forms_of(descriptor: Any) -> Forms:
    """For the top-level fields. Only one that may repeat comes often enough to get a form."""
    translator = Translator(False, lambda _: None, printed_only=True)
    layout = translator.layout(descriptor, 0)
    return Forms(lambda text: translator.field(text, layout, 0)[0])


def _skip_blanks(text: str, offset: int) -> int:
    while blank := _BLANK.match(text, offset):
        offset = blank.end()
    return offset


def _field_end(text: str, start: int) -> int:
    """The end of the line, or if that opens a block, of the first unindented `}`."""
    end = text.find("\n", start)
    if end < 0:
        return len(text)
    return max(text.find("\n}", end) + 2, end) if text[end - 1] == "{" else end


def _reporter(progress: Progress | None, total: int) -> Callable[[int], None]:
    due = _CHARS_PER_REPORT

    def report(offset: int) -> None:
        nonlocal due
        if offset >= due and progress is not None:
            due = offset + _CHARS_PER_REPORT
            progress(min(offset / total, 1.0))

    return report


def _describe(error: TextError) -> str:
    # text_format repeats the place and quotes the whole line, which can be a tensor of many megabytes.
    cause = _PACKAGE.sub("", _PLACE_AND_LINE.sub("", error.cause))
    if cause.endswith(_AT_THE_END):
        cause = "the text ends before its brackets close; is it cut off?"
    if len(cause) > _MAX_CAUSE_LENGTH:
        cause = f"{cause[: _MAX_CAUSE_LENGTH // 2]} ... {cause[-_MAX_CAUSE_LENGTH // 2 :]}"
    if error.line is None:
        return cause
    return (
        f"line {error.line}, column {error.column}: {cause}"
        if error.column
        else f"line {error.line}: {cause}"
    )
