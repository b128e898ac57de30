"""What the old model had and the new one lacks, and where in the new one it lay."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import bare_op, outwards
from tb_varhide.model.scopes import ROOT
from tb_varhide.report.diff.changes import Change
from tb_varhide.report.diff.comparison import Comparison
from tb_varhide.report.diff.layers import title
from tb_varhide.report.diff.sides import Side, Unit

_FURTHEST = 200  # ops that are searched for a neighbour


@dataclass(frozen=True)
class Neighbour:
    """In the new graph: a call, or an input or output of the model."""

    scope: int | None = None
    node: int | None = None


@dataclass(frozen=True)
class Remnant:
    name: str
    label: str
    caption: str
    home: int  # the call of the new model that it lay in
    old_home: int
    unit: Unit | None = None
    node: int | None = None  # of the old graph, if it is one op

    def neighbours(self, comparison: Comparison, *, upstream: bool) -> Iterator[Neighbour]:
        """The nearest that are still there, the nearest first."""
        old = comparison.old
        graph, inside = old.analysis.graph, set(self._nodes(old))
        onward: Adjacency = graph.inputs if upstream else graph.consumers
        around = {ROOT, *old.analysis.scopes.chain(self.old_home)}
        found: dict[int, Neighbour] = {}

        def step(node: int) -> Iterator[int]:
            if node == _START:
                return (n for own in sorted(inside) for n in onward[own] if old.is_op[n] and n not in inside)
            if neighbour := _counterpart(comparison, node, around):
                found[node] = neighbour
                return iter(())
            return (n for n in onward[node] if old.is_op[n] and n not in inside)

        list(islice(walk(_START, step), _FURTHEST))
        return iter(dict.fromkeys(found.values()))

    def _nodes(self, old: Side) -> list[int]:
        if self.unit is None:
            return [] if self.node is None else [self.node]
        calls = (call for inner in self.unit.with_inner() for call in inner.scopes)
        within = (call for call in calls if old.analysis.scopes.contains(self.old_home, call))
        return [node for call in within for node in old.ops_in.get(call, ())]


_START = -1


def remnants_of(comparison: Comparison, change: Change) -> Iterator[Remnant]:
    old, unit = comparison.old, change.old
    if unit and change.new is None and change.aspect != "sharing":
        callers = [old.caller(call) for call in unit.scopes[:1]]
        callers += [call for path in outwards(unit.path)[1:] for call in old.units[path].scopes[:1]]
        homes = ((caller, _partner(comparison, caller)) for caller in callers)
        if found := next(((was, now) for was, now in homes if now is not None), None):
            label = old.spelled(unit.path.removeprefix(old.unit_of(found[0]).path).lstrip("/"))
            yield Remnant(unit.path, label, title(old, unit), found[1], found[0], unit)
    for node in (spot.node for spot in change.spots if spot.kind == "removed" and spot.node is not None):
        if (home := _partner(comparison, old.call_of(node))) is not None:
            graph = old.analysis.graph
            yield Remnant(graph.names[node], bare_op(graph.ops[node]), "", home, old.call_of(node), node=node)


def _partner(comparison: Comparison, call: int) -> int | None:
    """Where the wiring was not compared, a module's first call stands for any."""
    if call in comparison.partners:
        return comparison.partners[call]
    pair = comparison.pairing.of.get(comparison.old.unit_of(call))
    return next(iter(pair.new.scopes), None) if pair else None


def _counterpart(comparison: Comparison, node: int, around: set[int]) -> Neighbour | None:
    old, new = comparison.old, comparison.new
    call = old.call_of(node)
    for kind in (Kind.INPUT, Kind.OUTPUT):
        if call == ROOT and old.analysis.kinds.has(node, kind):
            ends = [[n for n in side.ops_in[ROOT] if side.analysis.kinds.has(n, kind)] for side in (old, new)]
            return next((Neighbour(node=now) for was, now in zip(*ends, strict=False) if was == node), None)
    while call not in around:
        if partner := _partner(comparison, call):
            return Neighbour(scope=partner)
        call = old.caller(call)
    return None
