"""Graphs that were made from a jaxpr."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.frameworks.jax.ops import FRAMEWORK, TRANSPOSED_ATTR, kind_of
from tb_varhide.frameworks.recorded import recorded_program
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import BackwardPass, Program
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import ModelGraph


def recognizes(graph: Graph, recording: Recording | None) -> bool:
    return recording is not None and recording.framework == FRAMEWORK


def read(source: ModelGraph, graph: Graph, recording: Recording | None) -> Program:
    assert recording is not None
    program = recorded_program(source, graph, recording, kind_of)
    transposed = [node for node in range(len(graph)) if TRANSPOSED_ATTR in graph.definition(node).attr]
    loops = (program.scopes.index.get(graph.names[node]) for node in program.kinds.nodes(Kind.JUNCTION))
    return replace(
        program,
        backward=BackwardPass(seeds=transposed, nodes=transposed),
        op_scopes=frozenset(filter(None, loops)),
    )
