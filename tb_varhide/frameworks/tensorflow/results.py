"""What a graph is run for. Code that reaches none of it is dead."""

from __future__ import annotations

import numpy as np

from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Flags, Graph, members, spread
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.scopes import ROOT, Scopes


def find_results(
    top_level: Graph, expansion: Expansion, scopes: Scopes, outputs: tuple[str, ...], *, is_trace: bool
) -> list[int]:
    """A signature and a traced function name their results. A session may fetch any op that ends a path."""
    graph = expansion.graph
    ends = ~top_level.is_consumed
    results = [top_level.index[parse_input(text, top_level.index)[0]] for text in outputs]
    results = results or top_level.with_op(["_Retval"])
    if is_trace and not results:
        results = [n for n in top_level.with_op(["Identity"]) if ends[n] and "/" not in top_level.names[n]]
    results = results or members(ends & ~_probes(graph, scopes, expansion)[: len(top_level)])
    return results + [node for call in results for node in expansion.returned.get(call, ())]


def _probes(graph: Graph, scopes: Scopes, expansion: Expansion) -> Flags:
    """Keras runs a recurrent cell once beside its loop, only to learn the shape of the result."""
    loops = [node for node, call in expansion.calls.items() if call.kind == "loop"] + graph.with_op(["Exit"])
    around = {scopes.parents[scopes.of_node[node]] for node in loops} - {ROOT}
    if not around:
        return graph.flags()
    within = scopes.nodes_under(around)
    # What follows a loop in its own layer is a result. A later layer's probe follows it too, so paths stop.
    outer = np.full(len(scopes), ROOT)
    outer[list(around)] = list(around)
    for level, parents in scopes.levels:
        outer[level] = np.where(outer[level] == ROOT, outer[parents], outer[level])
    layer = outer[scopes.node_scopes]
    stays = graph.is_data & (layer[graph.sources] == layer[graph.targets])
    after = spread(loops, Adjacency(len(graph), graph.sources[stays], graph.targets[stays]))
    probes: Flags = within & ~after
    return probes
