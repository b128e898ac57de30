"""Whether bytes are text, in which encoding, and of which message."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.sources.text.tokens import line_at, words

# UTF-32 comes first, as its little-endian mark starts with UTF-16's. Without a mark, the zero bytes of
# two ASCII characters show the encoding.
_WIDE_ENCODINGS = (
    (rb"\xff\xfe\0\0|\0\0\xfe\xff", "utf-32"),
    (rb"\xff\xfe|\xfe\xff", "utf-16"),
    (rb"([\t-~]\0){4}", "utf-16-le"),
    (rb"(\0[\t-~]){4}", "utf-16-be"),
)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0e-\x19\x1b-\x1f]")
_FIRST_FIELD = re.compile(rb"\s*(node|library|versions|meta_info_def|graph_def|meta_graphs)\s*:?\s*[{<]")
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
_WORDS_SEARCHED = 100_000


def is_text(head: bytes) -> bool:
    if head.startswith(codecs.BOM_UTF8) or _wide_encoding(head) or _FIRST_FIELD.match(head):
        return True
    return not _CONTROL_BYTE.search(head)


def decode(data: bytes) -> str:
    """The text, with no byte-order mark and with every line ending in `\\n`."""
    encoding = _wide_encoding(data) or "utf-8-sig"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8-sig":
            raise VarhideError(f"it is not valid {encoding.upper()} at byte {error.start}") from None
        # Stray bytes do no harm in a comment, and in a string their escapes mean the same.
        text = data.decode(encoding, "surrogateescape")
        text = _UNDECODED_BYTE.sub(lambda match: f"\\{ord(match[0]) - 0xDC00:o}", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\n" in text else text.replace("\r", "\n")
    return text.removesuffix("\x1a")  # the end-of-file mark that `copy` adds on Windows


def guess_message_class(text: str, candidates: Sequence[Any]) -> Any:
    """The candidate that owns the first top-level field which any of them knows."""
    first = None
    for word, depth, offset in islice(words(text), _WORDS_SEARCHED):
        first = first or f"line {line_at(text, offset)} starts with {word[:40]!r}"
        for candidate in candidates:
            if depth == 0 and word in candidate.DESCRIPTOR.fields_by_name:
                return candidate
    names = ", ".join(candidate.DESCRIPTOR.name for candidate in candidates)
    names = " or ".join(names.rsplit(", ", 1))
    raise VarhideError(f"it is text, but not a {names}: {first or 'it holds no field'}")


def _wide_encoding(data: bytes) -> str | None:
    return next((encoding for start, encoding in _WIDE_ENCODINGS if re.match(start, data)), None)
