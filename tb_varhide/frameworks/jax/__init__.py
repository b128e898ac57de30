"""Graphs that were made from a jaxpr."""

from __future__ import annotations

from dataclasses import replace

from tb_varhide.frameworks.jax.costs import cost_table
from tb_varhide.frameworks.jax.ops import (
    BRANCH,
    CHOICE,
    CUTS,
    FRAMEWORK,
    TRANSPOSED_ATTR,
    WITH_INDICES,
    kind_of,
)
from tb_varhide.frameworks.recorded import cuts_by_op, recorded_program
from tb_varhide.model.expansion import Branch, Expansion
from tb_varhide.model.graph import Graph, walk
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import BackwardPass, Cuts, Program
from tb_varhide.model.recording import Recording, marked_cuts
from tb_varhide.model.stored import ModelGraph


def recognizes(graph: Graph, recording: Recording | None) -> bool:
    return recording is not None and recording.framework == FRAMEWORK


def read(source: ModelGraph, graph: Graph, recording: Recording | None) -> Program:
    assert recording is not None
    program = recorded_program(source, graph, recording, kind_of)
    transposed = [node for node in range(len(graph)) if TRANSPOSED_ATTR in graph.definition(node).attr]
    loops = [program.scopes.index.get(graph.names[node]) for node in program.kinds.nodes(Kind.JUNCTION)]
    choices = [program.scopes.of_node[node] for node in graph.with_op([CHOICE])]
    outputs = (parse_input(output.tensor, graph.index)[0] for output in recording.outputs)
    return replace(
        program,
        expansion=Expansion(graph, branches=_branches(program)),
        results=[graph.index[name] for name in outputs if name in graph.index],
        backward=BackwardPass(seeds=transposed, nodes=transposed),
        cuts=lambda: Cuts(cuts_by_op(graph, CUTS) | marked_cuts(graph), graph.with_op(WITH_INDICES)),
        costs=lambda: cost_table(program),
        op_scopes=frozenset(filter(None, [*loops, *choices])),
    )


def _branches(program: Program) -> dict[int, tuple[Branch, ...]]:
    """A choice comes before those within its branches."""
    scopes = program.scopes
    found: dict[int, tuple[Branch, ...]] = {}
    for choice in program.graph.with_op([CHOICE]):
        ways = (s for s in scopes.children[scopes.of_node[choice]] if scopes.leaves[s].startswith(BRANCH))
        for way, scope in enumerate(ways):
            for inner in walk(scope, scopes.children.__getitem__):
                found |= {node: (*found.get(node, ()), (choice, way)) for node in scopes.nodes[inner]}
    return found
