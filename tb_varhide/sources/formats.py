"""Telling the format of one file from its content, and reading it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import IO, Any

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.model.stored import ATTR_PREFIX
from tb_varhide.sources import foreign, text
from tb_varhide.sources.binary import parse_any, parse_binary, why_not
from tb_varhide.sources.entries import keras_reader, layer_entry, op_entry
from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.events import logged_graphs
from tb_varhide.sources.logged import run_entries
from tb_varhide.sources.messages import Progress, Warn, errors_at, quoted, warnings_at
from tb_varhide.sources.meta_graph import meta_graph_entries, saved_model_entries
from tb_varhide.sources.protos import SavedModel
from tb_varhide.sources.records import is_event_file
from tb_varhide.sources.source import ONLY_RUN
from tb_varhide.sources.streams import decompressed, head_of, read_all

_MESSAGES = {"graphdef": GraphDef, "metagraph": MetaGraphDef, "savedmodel": SavedModel}
FORMATS = (*_MESSAGES, "events", "keras-json", "keras", "keras-metadata")

_ZIP_MAGIC = b"PK\x03\x04"
_JSON_START = re.compile(r"\s*[{\[]")
_NOT_A_GRAPH = "it is not a GraphDef, MetaGraphDef, SavedModel, event file or Keras model"


@dataclass(frozen=True)
class FileReader:
    name: str
    format: str | None
    warn: Warn
    progress: Progress | None = None

    def read(self, stream: IO[bytes]) -> list[GraphEntry]:
        """The graphs of a seekable stream, the default first."""
        with errors_at(self.name):
            if self.format not in (None, *FORMATS):
                raise VarhideError(f"there is no format {self.format!r}; the formats are {quoted(FORMATS)}")
            stream = decompressed(stream)
            head = head_of(stream)
            if not head:
                raise VarhideError("it is empty")
            if self.format != "events" and (self.format or not is_event_file(head)):
                return self._read_whole(stream, head)
        problems: list[str] = []
        logged = logged_graphs(stream, self.name, {}, problems.append)
        return run_entries(ONLY_RUN, logged, problems, self.warn)

    def _read_whole(self, stream: IO[bytes], head: bytes) -> list[GraphEntry]:
        if self.format is None and (advice := foreign.by_head(head, self.name)):
            raise VarhideError(advice)
        data = read_all(stream)
        if self.format == "keras" or (self.format is None and head.startswith(_ZIP_MAGIC)):
            return self._read_archive(data)
        is_text = text.is_text(head) and parse_any(data) is None
        if self.format == "keras-json" or (is_text and self.format != "keras-metadata"):
            content = text.decode(data)
            del data  # or it would stay in memory throughout parsing
            return self._read_text(content)
        return self._read_binary(data)

    def _read_archive(self, data: bytes) -> list[GraphEntry]:
        if self.format is None and (advice := foreign.by_zip_members(data)):
            raise VarhideError(advice)
        return [layer_entry(keras_reader().from_archive(data))]

    def _read_text(self, content: str) -> list[GraphEntry]:
        if self.format == "keras-json" or (self.format is None and _JSON_START.match(content)):
            return [layer_entry(keras_reader().from_json(content))]
        candidates = [_MESSAGES[self.format]] if self.format else list(_MESSAGES.values())
        message_type = text.guess_message_class(content, candidates)
        return self._entries(
            text.parse(content, message_type, warnings_at(self.name, self.warn), self.progress)
        )

    def _read_binary(self, data: bytes) -> list[GraphEntry]:
        if self.format != "keras-metadata":
            message = parse_binary(data, _MESSAGES[self.format]) if self.format else parse_any(data)
            if message is not None:
                return self._entries(message, may_be_annotated=ATTR_PREFIX.encode() in data)
        if self.format == "keras-metadata" or keras_reader().is_metadata(data):
            return [layer_entry(keras_reader().from_metadata(data))]
        raise VarhideError(foreign.by_content(data) or f"{_NOT_A_GRAPH}{why_not(data)}")

    def _entries(self, message: Any, *, may_be_annotated: bool = True) -> list[GraphEntry]:
        if isinstance(message, GraphDef):
            graphs, entries = [message], [op_entry(message, self.name, may_be_annotated=may_be_annotated)]
        elif isinstance(message, MetaGraphDef):
            graphs, entries = [message.graph_def], meta_graph_entries(message, self.name)
        else:
            graphs = [meta_graph.graph_def for meta_graph in message.meta_graphs]
            entries = saved_model_entries(message, self.name)
        if not any(node.name for graph in graphs for node in graph.node):
            raise VarhideError(f"read as a {message.DESCRIPTOR.name}, it holds no named node")
        return entries
