"""Of all that a watched block ran, keep one of each kind of pass.

A pass is a backward pass with the calls that lead to its loss. With gradients accumulated over four batches
the model runs four times, but shares its weights with nothing: the four passes call the same modules, so one
stands for all. The two passes of a GAN differ, and both stay.

Like passes may still read different weights, as experts are read. Each that reads a new one stays, as one
way of a choice, so that the counts of calls and uses remain those of a single pass.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field

from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.module_tracer import OuterCall
from tb_varhide.frameworks.pytorch.live.tape import Tape
from tb_varhide.frameworks.pytorch.live.values import Values

_Signature = tuple[
    tuple[Holder, bool], ...
]  # the modules that a pass calls, and whether a gradient reaches each


@dataclass
class _Kind:
    backward: Node  # of its first pass
    ways: list[list[Node]] = field(default_factory=list)
    reads: set[Node] = field(default_factory=set)


class Selection:
    def __init__(
        self,
        tape: Tape,
        values: Values,
        calls: Sequence[OuterCall],
        passes: Sequence[Node],
        strays: Container[Node],
    ) -> None:
        """`strays` are the variables that no module is known to hold."""
        self._tape, self._values, self._variables = tape, values, values.variables
        self._call_of = {node: call for call in calls for node in self._nodes_in(call)}
        self._carriers = self._find_carriers()
        self._kept: set[Node] = set()
        self._kinds: dict[_Signature, _Kind] = {}
        self._stand_ins: dict[Node, Node] = {}  # for the backward node of a pass that is left out
        self._calls: set[OuterCall] = set()
        for previous, backward in zip([None, *passes], passes, strict=False):
            self._consider_pass(backward, -1 if previous is None else previous.number)
        read = {variable for kind in self._kinds.values() for variable in kind.reads}
        for call in (call for call in calls if call not in self._calls):
            self._consider_evaluation(call, read if passes else set())
        self._keep_writes(strays)
        self.calls = [call for call in calls if call in self._calls]
        self.passes_left_out = len(self._stand_ins)

    def apply(self, needed: Iterable[Node]) -> set[Node]:
        """Leaves on the tape what was kept, and gives the variables that that reads or that are `needed`."""
        tape, kept = self._tape, [node for node in self._tape.nodes if node in self._kept]
        variables, count = self._reads(kept).union(needed), len(tape.nodes)
        earlier: dict[Value, Value] = {}
        for node in kept:
            node.inputs = [Value(self._stand_ins.get(source, source), port) for source, port in node.inputs]
            if node.op == ops.GRADIENT:
                node.inputs = list(dict.fromkeys(node.inputs))
            for place, value in enumerate(node.inputs):
                if value.node not in self._kept and value.node not in self._variables:
                    if value not in earlier:
                        earlier[value] = self._from_earlier(value, node)
                    node.inputs[place] = earlier[value]
        for kind in self._kinds.values():
            tape.add(
                ops.OUTPUT,
                kind.backward.inputs[:1],
                kind.backward.inputs[0].node.shapes[:1],
                tape.root,
                "loss",
            )
            if len(kind.ways) > 1:
                choice = tape.add(ops.CHOICE, [], [], tape.root, "pass")
                for way, nodes in enumerate(kind.ways):
                    tape.branches |= {
                        node: (Value(choice, way), *tape.branches.get(node, ())) for node in nodes
                    }
        tape.nodes = [n for n in tape.nodes if n in self._kept or n in variables or n.number >= count]
        return variables

    def _consider_pass(self, backward: Node, since: int) -> None:
        reached = self._ancestors(backward, since)
        trained = {self._call_of.get(node) for node, has_gradient in reached.items() if has_gradient}
        met = {self._call_of[node] for node in reached if node in self._call_of}
        # Not one that only left a cache behind, as an evaluation before the first step may.
        taken = (
            c for c in met if c in trained or (c.start > since and any(r.node in reached for r in c.results))
        )
        calls = sorted(taken, key=lambda call: call.start)
        nodes = [node for node in reached if node not in self._call_of]
        nodes += [node for call in calls for node in self._nodes_in(call)]
        kind = self._kinds.setdefault(
            tuple((call.holder, call in trained) for call in calls), _Kind(backward)
        )
        if kind.ways and self._reads(nodes) <= kind.reads:
            self._stand_ins[backward] = kind.backward
        else:
            self._calls.update(calls)
            self._add_way(kind, nodes)

    def _consider_evaluation(self, call: OuterCall, read: set[Node]) -> None:
        """A call that leads to no loss shows nothing new, unless it reads weights that no other does."""
        nodes = self._nodes_in(call)
        if self._reads(nodes) <= read:
            return
        read |= self._reads(nodes)
        self._calls.add(call)
        nodes += [own for node in nodes for own in self._outside_calls(node)[1:]]
        nodes += [self._tape.add(ops.OUTPUT, [own], [], self._tape.root, "output") for own in call.results]
        like = (kind for signature, kind in self._kinds.items() if call.holder in dict(signature))
        if kind := next(like, None):
            self._add_way(kind, nodes)
        self._kept.update(nodes)

    def _keep_writes(self, strays: Container[Node]) -> None:
        """The first of each kind that brings in a gradient or another variable, as an average does."""
        seen = set()
        for write in self._tape.nodes:
            if write in self._call_of or not (write.op == ops.OPTIMIZE or self._values.is_write(write)):
                continue
            target = write.inputs[0].node
            if (key := (target, write.op, write.scope.module)) in seen:
                continue
            nodes = self._outside_calls(write)
            is_copy = target not in strays and self._reads(nodes) - {target}
            if is_copy or any(source.op in ops.BACKWARD for node in nodes for source, _ in node.inputs):
                seen.add(key)
                self._kept.update(nodes)

    def _add_way(self, kind: _Kind, nodes: list[Node]) -> None:
        kind.ways.append([node for node in nodes if node not in self._kept])
        kind.reads |= self._reads(nodes)
        self._kept.update(nodes)

    def _ancestors(self, backward: Node, since: int) -> dict[Node, bool]:
        """Each with whether the gradient reaches it. Before the previous pass, only the gradient goes on."""
        reached, pending = {backward: True}, [backward]
        while pending:
            node = pending.pop()
            for source, _ in node.inputs:
                has_gradient = reached[node] and source in self._carriers
                is_near = source.number > since or has_gradient or not source.inputs
                if is_near and source not in self._variables and has_gradient > reached.get(source, -1):
                    reached[source] = has_gradient
                    pending.append(source)
        return reached

    def _find_carriers(self) -> set[Node]:
        """The nodes whose result has a gradient to hand on to a variable."""
        carriers = {node for node, own in self._variables.items() if own is not None and own.requires_grad}
        for node in self._tape.nodes:
            if node.cut is None and any(source in carriers for source, _ in node.inputs):
                carriers.add(node)
        return carriers

    def _outside_calls(self, last: Node) -> list[Node]:
        nodes, seen = [last], {last}
        for node in nodes:
            for source, _ in node.inputs:
                is_apart = source in self._call_of or source in self._variables or source.op in ops.BACKWARD
                if not (is_apart or source in seen or source in self._kept):
                    seen.add(source)
                    nodes.append(source)
        return nodes

    def _nodes_in(self, call: OuterCall) -> list[Node]:
        return [node for node in self._tape.nodes[call.start : call.end] if node not in self._variables]

    def _reads(self, nodes: Iterable[Node]) -> set[Node]:
        return {source for node in nodes for source, _ in node.inputs if source in self._variables}

    def _from_earlier(self, value: Value, taker: Node) -> Value:
        """For what a pass that is left out has made, such as a recurrent layer's last state."""
        shapes = value.node.shapes[value.port : value.port + 1]
        if value.node.op == ops.INPUT:
            return Value(self._tape.add(ops.INPUT, [], shapes, self._tape.root, value.node.name))
        if value.node.inputs:
            return Value(self._tape.add(ops.INPUT, [], shapes, self._tape.root, "earlier"))
        return Value(self._tape.add(ops.CONSTANT, [], shapes, taker.scope))
