"""The program of a graph that states its variables and calls. A framework adds gradients, cuts and costs."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.names import bare_op
from tb_varhide.model.program import Program, with_calls
from tb_varhide.model.recording import Cut, Recording, marked_calls
from tb_varhide.model.stored import ModelGraph
from tb_varhide.model.variables import Variable


def recorded_program(
    source: ModelGraph, graph: Graph, recording: Recording, kind_of: Callable[[str], Kind]
) -> Program:
    variables = [
        Variable(facts.name or name, [graph.index[name]], facts, is_handle=True)
        for name, facts in source.variables.items()
        if name in graph.index
    ]
    carriers = {variable.nodes[0]: variable for variable in variables}
    scopes, calls = with_calls(graph.names, marked_calls(graph, recording))
    kinds = Kinds(graph, kind_of)
    kinds.set(list(carriers), Kind.NONE)
    return Program(
        source, graph, Expansion(graph), kinds, variables, carriers, graph.names, scopes, recording, calls
    )


def cuts_by_op(graph: Graph, op_types: Iterable[str]) -> dict[int, Cut]:
    """The nodes of these types, in the order of the types."""
    return {node: Cut(bare_op(op)) for op in op_types for node in graph.by_op.get(op, ())}
