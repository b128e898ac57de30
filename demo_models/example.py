"""What the registry holds for each model."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.model.stored import ModelGraph

Finding = Literal["look-alike", "partly-shared", "does-not-train"]


@dataclass(frozen=True)
class Sharing:
    """The truth about a model's op graph. The counts come from running its Python code."""

    shared_variables: int  # used by more than one forward computation
    calls: Mapping[str, int] = field(default_factory=dict)  # the outermost reused modules, by scope
    apart: tuple[str, ...] = ()  # scopes that the default rewrite must leave under their own names
    finding: Finding | None = None


@dataclass(frozen=True)
class Example:
    graph: ModelGraph
    sharing: Sharing
    keras_json: str | None = None


@dataclass(frozen=True)
class DemoModel:
    description: str
    make: Callable[[], Example]

    @cached_property
    def example(self) -> Example:
        return self.make()

    @property
    def sharing(self) -> Sharing:
        return self.example.sharing

    def build(self) -> ModelGraph:
        """The op graph, as a copy that the caller may change."""
        graph_def = GraphDef()
        graph_def.CopyFrom(self.example.graph.graph_def)
        return replace(self.example.graph, graph_def=graph_def)
