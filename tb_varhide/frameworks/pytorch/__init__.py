"""PyTorch: the graphs that `add_graph` logs, and those that `live` records."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.costs import cost_table
from tb_varhide.frameworks.pytorch.cuts import find_cuts
from tb_varhide.frameworks.pytorch.logs import logged_program
from tb_varhide.frameworks.pytorch.recorded import live_program
from tb_varhide.model.graph import Graph
from tb_varhide.model.program import Program
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import ModelGraph


def recognizes(graph: Graph, recording: Recording | None) -> bool:
    if recording is not None:
        return recording.framework == ops.FRAMEWORK
    return any(map(ops.is_logged_op, graph.by_op))


def read(source: ModelGraph, graph: Graph, recording: Recording | None) -> Program:
    program = logged_program(source, graph) if recording is None else live_program(source, graph, recording)
    return replace(
        program,
        cuts=partial(find_cuts, program, is_log=recording is None),
        costs=partial(cost_table, program.graph),
    )
