"""A graph with a copy of each function's body in the place of each call."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from tb_varhide.model.graph import Graph

CallKind = Literal["call", "loop", "choice"]
Branch = tuple[int, int]  # the deciding node, and which of its ways


@dataclass(frozen=True)
class Call:
    kind: CallKind
    functions: tuple[tuple[str, str], ...]  # (the scope that it is drawn in, or "", its name)
    skipped_inputs: int


@dataclass
class Expansion:
    graph: Graph
    calls: dict[int, Call] = field(default_factory=dict)
    caller: dict[int, int] = field(default_factory=dict)  # body node -> its call node
    returned: dict[int, list[int]] = field(default_factory=dict)  # plain call -> the nodes of its results
    ways: dict[int, list[set[int]]] = field(default_factory=dict)  # choice -> the same, for each way
    branches: dict[int, tuple[Branch, ...]] = field(default_factory=dict)  # of the nodes inside choices
    dissolved: set[int] = field(default_factory=set)  # wrapping calls and their plumbing: nothing to draw
    only_wraps: bool = False  # the top level computes nothing but its calls
    failure: str | None = None  # why the calls stay closed
