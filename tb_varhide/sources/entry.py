"""One of the graphs that a source offers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from tb_varhide.model.stored import GraphKind, ModelGraph


@dataclass(frozen=True)
class GraphEntry:
    run: str  # "." where the source has no runs
    name: str  # unique within the run, and the same each time the source is read
    kind: GraphKind
    node_count: int
    load: Callable[[], ModelGraph] = field(compare=False, repr=False)
    tag: str | None = None
    signature: str | None = None
    model_class: str | None = None  # where the graph's name does not tell which model it is
