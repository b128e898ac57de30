"""The ops through which PyTorch passes no gradient."""

from __future__ import annotations

from tb_varhide.frameworks.pytorch.ops import TO_PYTHON, short_name
from tb_varhide.frameworks.recorded import cuts_by_op
from tb_varhide.model.program import Cuts, Program
from tb_varhide.model.recording import Cut, marked_cuts

# For a graph that marks none. Rounding is no cut: its gradient is zero, and not None.
_CUTS = f"""detach detach_ data {TO_PYTHON} argmax argmin argsort multinomial nonzero eq ne lt le gt ge isnan
    isinf isfinite long int bool rand_like randn_like randint_like"""
_WITH_INDICES = frozenset(("topk", "sort", "max", "min", "median", "kthvalue", "mode", "cummax", "cummin"))


def find_cuts(program: Program) -> Cuts:
    graph = program.graph
    with_indices = graph.with_op(op for op in graph.by_op if short_name(op) in _WITH_INDICES)
    if program.recording.states_cuts:
        return Cuts(marked_cuts(graph), with_indices)
    ranks = {name: rank for rank, name in enumerate(_CUTS.split())}
    op_types = sorted(
        (op for op in graph.by_op if short_name(op) in ranks), key=lambda op: ranks[short_name(op)]
    )
    # A log repeats an op for each of its further results.
    indices = {node: Cut(short_name(graph.ops[node])) for node in with_indices if node in program.result_of}
    return Cuts(cuts_by_op(graph, op_types) | indices, with_indices)
