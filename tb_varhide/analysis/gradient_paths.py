"""Where a gradient can go, and what stops it.

x -> body -> detach -> head -> loss      body lies behind a cut
                  `--> pooler            pooler's result is dropped
y = h + (round(h) - h).detach()          no cut for h: one path around it is enough
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.flow import feeding, giving
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, members, spread, walk
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import bare_op
from tb_varhide.model.recording import Cut
from tb_varhide.model.variables import Variable

# They take a value, and give nothing that depends on it smoothly.
_DEAD_ENDS = Kind.SHAPE | Kind.WRITE | Kind.SAVE | Kind.SUMMARY | Kind.CHECK


@dataclass(frozen=True)
class Obstacle:
    """Why no gradient gets to a weight."""

    node: int
    cut: Cut | None  # None: the node's result is dropped


class GradientPaths:
    def __init__(self, analysis: Analysis, *, has_step: bool) -> None:
        self._analysis, self._has_step = analysis, has_step
        graph = self._graph = analysis.graph
        cuts = analysis.program.cuts()
        self._cuts = cuts.nodes
        # By edge: it carries a value; and a gradient can go back along it.
        self._carries = graph.is_data & ~analysis.kinds.flags(_DEAD_ENDS)[graph.targets]
        is_index = graph.flags(cuts.with_indices)[graph.sources] & (graph.ports > 0)
        self._passes = self._carries & ~is_index & ~graph.flags(self._cuts)[graph.targets]

    def from_loss(self, variable: Variable) -> bool:
        """Whether a gradient can reach it from a loss of the step or, with no step, from an output."""
        return bool(self._reached[variable.nodes].any())

    def from_anywhere(self, variable: Variable) -> bool:
        """The same from all that might be a loss, so that a "no" is sure."""
        return bool(self._reached_from_ends[variable.nodes].any())

    def obstacle(self, variable: Variable) -> Obstacle | None:
        nodes = [*(use.node for use in self._analysis.usage[variable].forward), *variable.nodes]
        return next((self._obstacles[node] for node in nodes if node in self._obstacles), None)

    @cached_property
    def _reached(self) -> Flags:
        return spread(members(self._losses()), self._back) if self._has_step else self._reached_from_ends

    @cached_property
    def _reached_from_ends(self) -> Flags:
        return spread(members(self._ends), self._back)

    @cached_property
    def _back(self) -> Adjacency:
        graph = self._graph
        return Adjacency(len(graph), graph.targets[self._passes], graph.sources[self._passes])

    @cached_property
    def _ends(self) -> Flags:
        """The outputs. A step need not return its loss, so there also what metrics and gradients take."""
        analysis, graph, flow = self._analysis, self._graph, self._analysis.flow
        ends = self._outputs() | graph.flags(analysis.program.backward.differentiated)
        if self._has_step:
            metrics = (usage for usage in analysis.usage.values() if usage.kind == "metric")
            takers = flow.gradient | graph.flags(node for usage in metrics for node in usage.writes.updates)
            last = flow.serves & ~giving(graph, flow.serves)
            ends |= flow.active & (last | giving(graph, takers))
        flags: Flags = ends & ~analysis.program.is_carrier
        return flags

    def _outputs(self) -> Flags:
        program, graph = self._analysis.program, self._graph
        named = (parse_input(output.tensor, graph.index)[0] for output in program.recording.outputs)
        stated = program.results or [graph.index[name] for name in named if name in graph.index]
        outputs = graph.flags(stated) | program.kinds.flags(Kind.OUTPUT)
        return outputs if outputs.any() or program.backward.differentiated else ~graph.is_consumed

    def _losses(self) -> Flags:
        """The stated ones; else the ends from which the backward pass can have come to a trained weight."""
        analysis, graph = self._analysis, self._graph
        backward = analysis.program.backward
        if backward.differentiated and backward.names_all:
            return graph.flags(backward.differentiated)
        trained = [node for v, usage in analysis.usage.items() if usage.trained for node in v.nodes]
        if not trained:
            return self._ends
        onward = Adjacency(len(graph), graph.sources[self._passes], graph.targets[self._passes])
        return self._ends & spread(trained, onward, self._skipped() | analysis.flow.gradient)

    def _skipped(self) -> Flags:
        """The products that the backward pass did not go through: to do so, it must take their weight.

        So a head whose loss is only reported, and not added to the total, leads to no loss.
        """
        analysis, graph, flow = self._analysis, self._graph, self._analysis.flow
        taken = feeding(graph, flow.gradient | analysis.kinds.flags(Kind.STORE), ~flow.weight_made)
        untaken = (
            usage for v, usage in analysis.usage.items() if not (usage.trained or taken[v.nodes].any())
        )
        uses = graph.flags(use.node for usage in untaken if usage.kind == "weight" for use in usage.forward)
        trained = (use.node for usage in analysis.usage.values() if usage.trained for use in usage.forward)
        products = analysis.kinds.flags(Kind.APPLY) & ~analysis.kinds.flags(Kind.BIAS)
        flags: Flags = uses & products & ~graph.flags(trained)
        return flags

    @cached_property
    def _obstacles(self) -> dict[int, Obstacle]:
        """By node. Each takes all that lies behind it and is not yet taken, so one pass covers the graph."""
        graph = self._graph
        back = Adjacency(len(graph), graph.targets[self._carries], graph.sources[self._carries])
        closed = bytearray((self._reached | self._analysis.flow.gradient).tobytes())
        found: dict[int, Obstacle] = {}
        for start, obstacle in self._suspects():
            if not closed[start]:
                closed[start] = 1
                behind = back.flood(np.array([start]), closed).tolist()
                found |= dict.fromkeys(behind, obstacle or self._dead_end(start))
        return found

    def _suspects(self) -> Iterator[tuple[int, Obstacle | None]]:
        """What a cut takes, where a gradient gets as far as the cut; then the results that lead nowhere."""
        graph, reached = self._graph, self._reached
        for node, cut in self._cuts.items():
            if reached[node]:
                yield from ((source, Obstacle(node, cut)) for source in graph.inputs[node])
        stopped = self._carries & ~self._passes & reached[graph.targets]
        for node in graph.sources[stopped].tolist():  # it gives indices
            yield node, Obstacle(node, Cut(bare_op(graph.ops[node])))
        forward = self._analysis.flow.active & ~self._analysis.flow.gradient
        goes_on = graph.flags()
        goes_on[graph.sources[self._carries & forward[graph.targets]]] = True
        yield from ((node, None) for node in reversed(members(forward & ~goes_on)))

    def _dead_end(self, end: int) -> Obstacle:
        """A value that leaves the graph, as by `h.detach().numpy()`, is cut where it starts to."""
        graph = self._graph
        chain = walk(end, lambda node: graph.inputs[node] if len(graph.inputs[node]) == 1 else ())
        cut = next((node for node in chain if node in self._cuts), None)
        return Obstacle(end, None) if cut is None else Obstacle(cut, self._cuts[cut])
