"""Weights that were saved without their model: a tree of names, with no flow."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.frameworks.recorded import recorded_program
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import ModelGraph

FRAMEWORK = "checkpoint"


def recognizes(graph: Graph, recording: Recording | None) -> bool:
    return recording is not None and recording.framework == FRAMEWORK


def read(source: ModelGraph, graph: Graph, recording: Recording | None) -> Program:
    """Each module that holds a tensor counts as one use of it, so that a tie is a shared weight."""
    assert recording is not None
    return recorded_program(
        replace(source, kind="weights"), graph, recording, lambda _: Kind.APPLY | Kind.LAYER
    )
