"""The ops that run code which the graph does not show."""

from __future__ import annotations

from collections.abc import Iterator

from tb_varhide.frameworks.tensorflow import ops
from tb_varhide.frameworks.tensorflow.functions import CALLERS, named_functions
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Flags
from tb_varhide.model.kinds import Kind, Kinds


def closed_ops(expansion: Expansion, kinds: Kinds, is_carrier: Flags) -> Iterator[tuple[int, str]]:
    """Each with the reason. A function that is handed no variable can use none, so it hides nothing."""
    graph = expansion.graph
    takers = dict.fromkeys(graph.targets[graph.is_data & is_carrier[graph.sources]].tolist())
    for node in kinds.nodes(Kind.OPAQUE):
        if graph.ops[node] == "EagerPyFunc":
            yield node, "it runs Python code, which may use any variable"
        elif not ops.runs_python(graph.ops[node]):
            yield node, f"it is a compiled module ({graph.ops[node]}), whose ops the graph does not hold"
    by_type: dict[str, bool] = {}
    for node in takers:
        op = graph.ops[node]
        if op not in by_type:  # the op's type decides whether it has a function
            by_type[op] = op in CALLERS or len(list(named_functions(graph.definition(node)))) > 1
        if by_type[op] and node not in expansion.calls and not kinds.has(node, Kind.OPAQUE):
            yield node, f"it hands variables to a function ({op}) that stays closed"
