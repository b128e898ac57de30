"""Whether bytes are text, and of which message."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.sources.text.tokens import line_at, words

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0e-\x19\x1b-\x1f]")
_FIRST_FIELD = re.compile(r"\s*(node|library|versions|meta_info_def|graph_def|meta_graphs)\s*:?\s*[{<]")
_WORDS_SEARCHED = 100_000


def is_text(head: bytes) -> bool:
    start = decode(head)
    return bool(_FIRST_FIELD.match(start)) or not _CONTROL_CHARACTER.search(start)


def decode(data: bytes) -> str:
    """A stray byte does no harm in a comment, and in a proto's string its escape means the same."""
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "backslashreplace").read()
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
