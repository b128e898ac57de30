"""Finding the graphs among the events of one file."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO

from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event

from tb_varhide.errors import VarhideError
from tb_varhide.sources import foreign
from tb_varhide.sources.logged import META_GRAPH, RUN_GRAPH, SUMMARY_KINDS, LoggedGraph
from tb_varhide.sources.messages import Warn, errors_at, warnings_at
from tb_varhide.sources.records import is_event_file, read_records
from tb_varhide.sources.streams import head_of


def logged_graphs(stream: IO[bytes], name: str, kinds: dict[str, str], report: Warn) -> Iterator[LoggedGraph]:
    """The file's graphs, undecoded.

    `kinds` remembers each tag's kind through a run's files, since only a tag's first value need state it.
    """
    report_here = warnings_at(name, report)
    try:
        with errors_at(name):
            if not is_event_file(head := head_of(stream)) and (advice := foreign.in_place_of_a_file(head)):
                raise VarhideError(advice)
            for offset, record in read_records(stream, report_here):
                try:
                    event = Event.FromString(record)
                except (DecodeError, UnicodeDecodeError):
                    report_here(f"the record at byte {offset} is not an event; is this a TFRecord data set?")
                    return
                yield from _graphs_of(event, f"{name}, record at byte {offset}", kinds)
    except VarhideError as error:
        report(str(error))


def _graphs_of(event: Event, place: str, kinds: dict[str, str]) -> Iterator[LoggedGraph]:
    what = event.WhichOneof("what")
    if what == "graph_def":
        yield LoggedGraph(RUN_GRAPH, event.graph_def, place, wall_time=event.wall_time)
    elif what == "meta_graph_def":
        yield LoggedGraph(META_GRAPH, event.meta_graph_def, place, wall_time=event.wall_time)
    elif what == "summary":
        for value in event.summary.value:
            kind = value.metadata.plugin_data.plugin_name or kinds.get(value.tag)
            if kind in SUMMARY_KINDS and value.tensor.string_val:
                kinds[value.tag] = kind
                yield LoggedGraph(
                    kind, value.tensor.string_val[0], place, value.tag, event.step, event.wall_time
                )
