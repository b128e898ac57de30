"""The graphs that `live` records."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.recorded import recorded_program
from tb_varhide.model.expansion import Branch, Expansion
from tb_varhide.model.graph import Graph
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import BackwardPass, Program
from tb_varhide.model.recording import Recording
from tb_varhide.model.stored import ModelGraph
from tb_varhide.model.tensors import text_attr


def live_program(source: ModelGraph, graph: Graph, recording: Recording) -> Program:
    program = recorded_program(source, graph, recording, ops.kind_of)
    ops.mark_writes(graph, program.kinds, list(program.carriers))
    ops.mark_position_codes(graph, program.kinds, list(program.carriers))
    program.kinds.set([node for node in program.kinds.nodes(Kind.CONSTANT) if graph.inputs[node]], Kind.NONE)
    named = (parse_input(output.tensor, graph.index)[0] for output in recording.outputs)
    results = [graph.index[name] for name in named if name in graph.index]
    passes = graph.with_op(ops.BACKWARD)
    return replace(
        program,
        expansion=Expansion(graph, branches=_branches(graph)),
        results=results + graph.with_op((ops.OUTPUT, ops.TO_PYTHON)),
        backward=BackwardPass(passes, passes, [loss for node in passes for loss in graph.inputs[node][:1]]),
        bounds=lambda node: (text_attr(graph.definition(node), ops.ARGUMENTS_ATTR), graph.inputs[node][1:]),
        constant_text=lambda node: None if graph.ops[node] == ops.CONSTANT else graph.ops[node],
    )


def _branches(graph: Graph) -> dict[int, tuple[Branch, ...]]:
    found = {}
    for node in range(len(graph)) if ops.CHOICE in graph.by_op else ():
        attrs = graph.definition(node).attr
        if ops.BRANCH_ATTR in attrs:
            ways = (parse_input(text.decode(errors="replace"), ()) for text in attrs[ops.BRANCH_ATTR].list.s)
            found[node] = tuple((graph.index[name], way) for name, way in ways if name in graph.index)
    return found
