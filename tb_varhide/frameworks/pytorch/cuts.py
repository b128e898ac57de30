"""The ops through which PyTorch passes no gradient."""

from __future__ import annotations

from tb_varhide.frameworks.pytorch.ops import short_name
from tb_varhide.frameworks.recorded import cuts_by_op
from tb_varhide.model.program import Cuts, Program
from tb_varhide.model.recording import Cut, marked_cuts

# For a graph that marks none. Rounding is no cut: its gradient is zero, and not None.
_STOPS = ("detach", "detach_", "data")
_WITHOUT_DERIVATIVE = """argmax argmin argsort multinomial nonzero eq ne lt le gt ge isnan isinf isfinite
    rand_like randn_like randint_like"""
_WITH_INDICES = frozenset(("topk", "sort", "max", "min", "median", "kthvalue", "mode", "cummax", "cummin"))


def find_cuts(program: Program, *, is_log: bool) -> Cuts:
    """An early recording lacks the outputs that lie in objects, such as a distribution's mean.

    Only a check of their values may show them, so there just a stop counts.
    """
    graph = program.graph
    with_indices = graph.with_op(op for op in graph.by_op if short_name(op) in _WITH_INDICES)
    if program.recording.states_cuts:
        return Cuts(marked_cuts(graph), with_indices)
    names = [*_STOPS, *_WITHOUT_DERIVATIVE.split()] if is_log else _STOPS
    op_types = [op for name in names for op in graph.by_op if short_name(op) == name]
    # A log repeats an op for each of its further results.
    indices = {node: Cut(short_name(graph.ops[node])) for node in with_indices if node in program.result_of}
    return Cuts(cuts_by_op(graph, op_types) | indices, with_indices)
