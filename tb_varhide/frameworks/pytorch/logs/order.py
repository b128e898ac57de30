"""Put a log's nodes in the order in which they ran.

The writer lists the inputs, then the outputs as `output.1`, `output.2` and so on, and then the ops. It keeps
them by name, and an op is named after its Python variable. So after `output = self.b(x)`, an op `output.1`
takes the first output's place, and that output is lost.
"""

from __future__ import annotations

from itertools import count, takewhile

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.model.graph import Graph, reordered
from tb_varhide.model.names import leaf, outwards, parent


def in_running_order(graph: Graph) -> Graph:
    inputs = takewhile(lambda n: graph.ops[n] == ops.LOGGED_IO and not graph.edges_into(n), range(len(graph)))
    later = zip(range(len(list(inputs)), len(graph)), count(1))
    slots = [n for n, _ in takewhile(lambda at: leaf(graph.names[at[0]]) == f"output.{at[1]}", later)]
    displaced = [node for node in slots if graph.ops[node] != ops.LOGGED_IO]
    if not displaced:
        return graph
    ranks: list[float] = list(range(len(graph)))
    for node in displaced:
        ranks[node] = _successor(graph, node, slots[-1] + 1) - 0.5
    return reordered(graph, sorted(range(len(graph)), key=ranks.__getitem__))


def _successor(graph: Graph, node: int, first_op: int) -> int:
    """Of the places between the op's inputs and its consumers, the first that is nearest to its scope."""
    earliest = max([first_op, *(source + 1 for source in graph.inputs[node])])
    latest = min((user for user in graph.consumers[node] if user >= earliest), default=len(graph))
    if ops.has_several_results(graph.ops[node]):
        for other in graph.by_op[graph.ops[node]]:
            if other >= earliest and graph.inputs[other] == graph.inputs[node]:
                return other
    scopes = set(outwards(parent(graph.names[node])))

    def nearness(place: int) -> int:
        beside = graph.names[max(place - 1, first_op) : place + 1]
        return max((len(scopes.intersection(outwards(parent(name)))) for name in beside), default=0)

    return max(range(earliest, latest + 1), key=nearness)
