"""Results that are computed before a conditional, though only one of its branches takes them.

Old Keras writes batch norm so. Its two uses of `gamma` are one computation, since only one counts in a run:

    trained = normalize(x, batch_statistics, gamma)
    y = cond(training, lambda: trained, lambda: normalize(x, moving_statistics, gamma))
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cached_property

from tb_varhide.model.expansion import Branch, Expansion
from tb_varhide.model.graph import Flags, spread, walk
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.program import BackwardPass
from tb_varhide.model.scopes import Scopes


class Hoisted:
    def __init__(self, expansion: Expansion, kinds: Kinds, scopes: Scopes, backward: BackwardPass) -> None:
        self._expansion, self._graph = expansion, expansion.graph
        self._kinds, self._scopes, self._backward = kinds, scopes, backward

    def branches(self, start: int, layer: int) -> Sequence[Branch]:
        """The one branch that takes what the layer makes of this node's result; empty if there is none."""
        graph, expansion, scopes = self._graph, self._expansion, self._scopes
        reached: set[tuple[Branch, ...]] = set()

        def onward(node: int) -> Iterator[int]:
            inside = expansion.branches.get(node, ())
            for consumer in self._takers(node):
                if consumer in expansion.calls:  # a branch may return what it was given
                    ways = enumerate(expansion.ways.get(consumer, ()))
                    returning = {(consumer, way) for way, results in ways if node in results}
                    reached.update((branch,) for branch in returning.difference(inside))
                    continue
                entered = expansion.branches.get(consumer, ())[len(inside) :]
                if self._kinds.has(node, Kind.SWITCH) and len(graph.inputs[node]) > 1:
                    port = next(port for source, port in graph.tensors_into(consumer) if source == node)
                    entered += ((graph.inputs[node][1], port),)
                leaves = not scopes.contains(layer, scopes.of_node[consumer])
                if entered or leaves or self._kinds.has(consumer, Kind.APPLY | Kind.JUNCTION):
                    reached.add(entered[:1])
                else:
                    yield consumer

        deque(walk(start, onward), maxlen=0)
        return reached.pop() if len(reached) == 1 else ()

    def _takers(self, node: int) -> Iterator[int]:
        """Those of the forward pass. A fused batch norm also gives statistics, which only updates take."""
        graph = self._graph
        is_fused = graph.ops[node].startswith("FusedBatchNorm")
        for consumer in graph.consumers[node]:
            if not (self._is_aside[consumer] or (is_fused and (node, 0) not in graph.tensors_into(consumer))):
                yield consumer

    @cached_property
    def _is_aside(self) -> Flags:
        """Gradients, and the ops that keep a value or take its shape for them."""
        graph, kinds, backward = self._graph, self._kinds, self._backward
        gradients = spread(backward.seeds, graph.consumers, kinds.flags(Kind.WRITE | Kind.STORE | Kind.SUM))
        return gradients | graph.flags(backward.nodes) | kinds.flags(Kind.STORE | Kind.SHAPE | Kind.WRITE)
