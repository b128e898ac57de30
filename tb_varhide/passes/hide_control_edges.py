"""Hide control edges: those from a read or write of a variable, or all of them.

Left alone by default: a control edge whose source has nothing to do with a variable, such as an assertion.
"""

from __future__ import annotations

from tb_varhide.analysis.flow import taking
from tb_varhide.model.graph import Flags
from tb_varhide.model.kinds import Kind
from tb_varhide.passes.draft import Draft


def hide_control_edges(draft: Draft) -> None:
    graph, choice = draft.graph, draft.options.control_hiding
    if choice == "none":
        return
    edges = (
        graph.is_control if choice == "all" else graph.is_control & variable_accesses(draft)[graph.sources]
    )
    draft.hidden |= edges
    draft.counts["control edges"] = int(edges.sum())


def variable_accesses(draft: Draft) -> Flags:
    """The nodes that carry, read or write a variable, and the calls that are handed one."""
    graph, analysis = draft.graph, draft.analysis
    carries = graph.flags(draft.carriers)
    takes = taking(graph, carries)
    calls = [node for node in analysis.expansion.calls if node < len(graph)]
    accesses = carries | (takes & (draft.of_kind(Kind.READ | Kind.WRITE) | graph.flags(calls)))
    if draft.inlined:  # an expanded call has handed its inputs on to its body
        for node, call in reversed(analysis.expansion.caller.items()):
            accesses[call] |= accesses[node]
    return accesses
