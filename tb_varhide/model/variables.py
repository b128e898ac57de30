"""A stored tensor with an identity."""

from __future__ import annotations

import math
from collections.abc import Container, Iterable
from dataclasses import dataclass, field

from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.stored import VariableFacts


@dataclass(eq=False)
class Variable:
    name: str
    nodes: list[int]  # several when handles share a name, it is mirrored, or each use fetches it anew
    facts: VariableFacts = field(default_factory=VariableFacts)
    device: str | None = None
    is_handle: bool = False  # its node stands for a variable made elsewhere, so its scope tells no owner

    @property
    def size(self) -> int | None:
        shape = self.facts.shape
        return None if shape is None or min(shape, default=0) < 0 else math.prod(shape)


def find_carriers(
    graph: Graph, kinds: Kinds, variables: Iterable[Variable], relays: Container[int] = ()
) -> dict[int, Variable]:
    """Each variable's own nodes, and the nodes whose output is just its handle or its value."""
    carriers = {node: variable for variable in variables for node in variable.nodes if node < len(graph)}
    passes = kinds.flags(Kind.PASS).tolist()
    queue = list(carriers)
    for node in queue:
        for consumer in graph.consumers[node]:
            forwards = passes[consumer] and graph.inputs[consumer][0] == node
            if (forwards or consumer in relays) and consumer not in carriers:
                carriers[consumer] = carriers[node]
                queue.append(consumer)
    return carriers
