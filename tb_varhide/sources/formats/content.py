"""One file as the formats see it. It is read, decoded and parsed at most once, and only on demand."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.model.stored import ATTR_PREFIX
from tb_varhide.sources import foreign, text
from tb_varhide.sources.binary import parse_any, parse_binary
from tb_varhide.sources.messages import Progress, Warn, warnings_at
from tb_varhide.sources.protos import SavedModel, graphs_in
from tb_varhide.sources.streams import head_of, read_all


@dataclass
class Content:
    name: str
    stream: IO[bytes]  # closed once `data` is read
    warn: Warn
    progress: Progress | None
    may_import: bool  # a framework, to read its own checkpoint

    @property
    def path(self) -> Path | None:
        """None unless the stream is a file on disk, as it lies there."""
        return Path(self.name) if getattr(self.stream, "name", None) == self.name else None

    @cached_property
    def head(self) -> bytes:
        return head_of(self.stream)

    @cached_property
    def foreign(self) -> str | None:
        """What its head shows it to be, if that is something that is not worth reading on."""
        return foreign.by_head(self.head, self.name)

    @cached_property
    def data(self) -> bytes:
        return read_all(self.stream)

    @cached_property
    def is_text(self) -> bool:
        return text.is_text(self.head) and self._binary is None

    @cached_property
    def text(self) -> str:
        decoded = text.decode(self.data)
        del self.data  # or it would stay in memory throughout parsing
        return decoded

    @cached_property
    def message_type(self) -> Any | None:
        """Which of TensorFlow's messages it seems to be."""
        if self.foreign:
            return None
        if self.is_text:
            return text.guess_message_class(self.text, [GraphDef, MetaGraphDef, SavedModel])
        return None if self._binary is None else type(self._binary)

    def message(self, message_type: Any) -> Any:
        if self.is_text:
            text.guess_message_class(self.text, [message_type])
            message = text.parse(self.text, message_type, warnings_at(self.name, self.warn), self.progress)
        else:
            is_parsed = isinstance(self._binary, message_type)
            message = self._binary if is_parsed else parse_binary(self.data, message_type)
        if not any(node.name for graph in graphs_in(message) for node in graph.node):
            raise VarhideError(f"read as a {message.DESCRIPTOR.name}, it holds no named node")
        return message

    @property
    def may_be_annotated(self) -> bool:
        return ATTR_PREFIX in self.text if self.is_text else ATTR_PREFIX.encode() in self.data

    @cached_property
    def _binary(self) -> Any | None:
        return parse_any(self.data)
