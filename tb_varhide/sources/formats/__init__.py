"""The formats of a single file. Each is a module with a `NAME`, a test `recognizes` and a reader `read`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO, Protocol

from tb_varhide.errors import VarhideError
from tb_varhide.sources import foreign
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.formats import (
    checkpoint,
    events,
    graphdef,
    keras_archive,
    keras_h5,
    keras_json,
    keras_metadata,
    metagraph,
    model_json,
    savedmodel,
)
from tb_varhide.sources.formats.content import Content
from tb_varhide.sources.messages import Progress, Warn, errors_at, quoted
from tb_varhide.sources.streams import decompressed


class Format(Protocol):
    NAME: str  # for --format

    def recognizes(self, content: Content) -> bool: ...

    def read(self, content: Content) -> list[GraphEntry]:
        """The graphs, the default first."""


# The first that recognizes a file reads it. Those that need only its head come first.
_FORMATS: Sequence[Format] = (
    events,
    checkpoint,
    keras_archive,
    keras_h5,
    model_json,
    keras_json,
    graphdef,
    metagraph,
    savedmodel,
    keras_metadata,
)
_BY_NAME = {format.NAME: format for format in _FORMATS}
FORMATS = tuple(_BY_NAME)


@dataclass(frozen=True)
class FileReader:
    name: str
    format: str | None
    warn: Warn
    progress: Progress | None = None
    may_import: bool = True

    def read(self, stream: IO[bytes]) -> list[GraphEntry]:
        """The graphs of a seekable stream, the default first."""
        with errors_at(self.name):
            if self.format not in (None, *FORMATS):
                raise VarhideError(f"there is no format {self.format!r}; the formats are {quoted(FORMATS)}")
            content = Content(self.name, decompressed(stream), self.warn, self.progress, self.may_import)
            if not content.head:
                raise VarhideError("it is empty")
            return (_BY_NAME[self.format] if self.format else _format_of(content)).read(content)


def _format_of(content: Content) -> Format:
    for format in _FORMATS:
        if format.recognizes(content):
            return format
    raise VarhideError(content.foreign or foreign.by_content(content.data))
