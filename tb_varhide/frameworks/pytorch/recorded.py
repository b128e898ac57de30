"""The graphs that `live` records."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.recorded import recorded_program
from tb_varhide.model.graph import Graph
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.program import Program
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import ModelGraph


def live_program(source: ModelGraph, graph: Graph, recording: Recording) -> Program:
    program = recorded_program(source, graph, recording, ops.kind_of)
    ops.mark_writes(graph, program.kinds, list(program.carriers))
    named = (parse_input(output.tensor, graph.index)[0] for output in recording.outputs)
    results = [graph.index[name] for name in named if name in graph.index]
    return replace(program, results=results + graph.with_op((ops.OUTPUT, ops.TO_PYTHON)))
