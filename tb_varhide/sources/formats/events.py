"""One event file."""

from __future__ import annotations

from tb_varhide.sources.entry import GraphEntry
from tb_varhide.sources.events import logged_graphs
from tb_varhide.sources.formats.content import Content
from tb_varhide.sources.logged import run_entries
from tb_varhide.sources.records import is_event_file
from tb_varhide.sources.source import ONLY_RUN

NAME = "events"


def recognizes(content: Content) -> bool:
    return is_event_file(content.head)


def read(content: Content) -> list[GraphEntry]:
    problems: list[str] = []
    logged = logged_graphs(content.stream, content.name, {}, problems.append)
    return run_entries(ONLY_RUN, logged, problems, content.warn)
