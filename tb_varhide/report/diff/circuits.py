"""The dataflow of one call, in terms that hold for both models.

Each op gets a digest of its type and of what it takes. The digests start afresh at the call's inputs and at
the results of the calls within it, so that a change shows in one module and not in all that follow.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property

from tb_varhide.model.constants import constant_text
from tb_varhide.model.graph import members
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import bare_op, is_within, leaf
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.tensors import dtype_of, output_shape
from tb_varhide.model.variables import Variable
from tb_varhide.report.diff.sides import Side, Unit

Value = tuple[int, int]  # a node, and which of its results
CallKey = tuple[Hashable, int]  # a module that both models have, and which of its calls within one caller

_OUTSIDE = -1  # the caller of the top level, where the model's inputs and outputs lie


class Flow:
    """The values that enter and leave each call of one model. Ops that only hand a value on are skipped."""

    def __init__(self, side: Side) -> None:
        self.side, analysis = side, side.analysis
        graph, kinds, program = analysis.graph, analysis.kinds, analysis.program
        passes = kinds.flags(Kind.PASS) & ~kinds.flags(Kind.SWITCH) & side.is_op
        passes[list(program.cuts().nodes)] = False
        self._passed: dict[int, Value] = {}
        for node in sorted(members(passes), key=graph.depths.__getitem__):
            if taken := self.taken_by(node):
                self._passed[node] = taken[0]
        ends = kinds.flags(Kind.OUTPUT) | (passes & ~graph.is_consumed)
        self.inputs = members(kinds.flags(Kind.INPUT) & side.is_op)
        outside = {node for node in self.inputs if side.call_of(node) == ROOT} | set(
            members(ends & side.is_op)
        )
        self.home = {
            node: _OUTSIDE if node in outside else call
            for call, nodes in side.ops_in.items()
            for node in nodes
            if node in outside or node not in self._passed
        }
        self.entering: dict[int, dict[Value, None]] = defaultdict(
            dict
        )  # in the order in which they are taken
        self.leaving: dict[int, dict[Value, None]] = defaultdict(dict)  # likewise
        self.taken = {node: self.taken_by(node) for node in sorted(self.home)}
        for node, values in self.taken.items():
            for value in values:
                self._cross(value, self.home[node])
        for node in program.results or ():
            if self.home.get(node) != _OUTSIDE:
                self._cross(self._passed.get(node, (node, 0)), _OUTSIDE)

    def taken_by(self, node: int) -> list[Value]:
        tensors = self.side.analysis.graph.tensors_into(node)
        return [
            self._passed.get(source, (source, port)) for source, port in tensors if min(source, port) >= 0
        ]

    def ops_of(self, call: int) -> list[int]:
        return [node for node in self.side.ops_in.get(call, ()) if self.home.get(node) == call]

    def maker(self, value: Value, call: int) -> int | None:
        """The call itself, or the call directly in it that makes the value; None if it comes from outside."""
        inner = outer = self.home.get(value[0], _OUTSIDE)
        while outer > call:
            inner, outer = outer, self._caller(outer)
        return inner if outer == call else None

    def constant(self, node: int) -> str:
        """A string is a name or a message, and no part of the computation."""
        definition = self.side.analysis.graph.definition(node)
        stated = self.side.analysis.program.constant_text(node)
        return (
            ""
            if dtype_of(definition) == "string"
            else constant_text(definition)
            if stated is None
            else stated
        )

    def shape(self, value: Value) -> tuple[int, ...] | None:
        return output_shape(self.side.analysis.graph.definition(value[0]), value[1])

    def _caller(self, call: int) -> int:
        return _OUTSIDE if call == ROOT else self.side.caller(call)

    def _cross(self, value: Value, taker: int) -> None:
        """A scope's number is greater than that of the scope around it."""
        maker = self.home.get(value[0], taker)
        while maker != taker:
            if maker > taker:
                self.leaving[maker][value], maker = None, self._caller(maker)
            else:
                self.entering[taker][value], taker = None, self._caller(taker)


class Circuit:
    """`calls` are the calls in it that count. Any other came or went, which is said, and is seen through.

    `inputs` and `results` number the values that it takes, and those that each of `calls` gives.
    """

    def __init__(
        self,
        flow: Flow,
        call: int,
        inputs: Mapping[Value, int],
        calls: Mapping[int, CallKey],
        results: Mapping[int, Mapping[Value, int]],
        weight_name: Callable[[Variable], Hashable],
    ) -> None:
        self._flow, self._call, self._inputs, self._weight_name = flow, call, inputs, weight_name
        self._side, self._graph = flow.side, flow.side.analysis.graph
        self.calls = calls
        self._places = results
        self._through: dict[int, Value | None] = {}
        self.digests: dict[int, int] = {}  # by op
        for node in sorted(flow.ops_of(call), key=self._graph.depths.__getitem__):
            self.digests[node] = self._digest_op(node)

    @cached_property
    def op_types(self) -> Counter[str]:
        return Counter(map(self.op_type, self.digests))

    def op_type(self, node: int) -> str:
        return bare_op(self._graph.ops[node])

    def taken_by_call(self, inner: int) -> dict[Value, int]:
        return {value: self.digest(value) for value in self._flow.entering[inner]}

    def results(self) -> dict[Value, int]:
        return {value: self.digest(value) for value in self._flow.leaving[self._call]}

    def digest(self, value: Value) -> int:
        node, port = value = self._seen_through(value)
        if variable := self._side.analysis.program.carriers.get(node):
            return hash(("weight", self._weight_name(variable)))
        if node not in self._flow.home:
            return hash("constant" if self._side.is_constant[node] else self._graph.ops[node])
        maker = self._flow.maker(value, self._call)
        if maker is None:
            return hash(("input", self._inputs.get(value)))
        if maker in self.calls:
            return hash((self.calls[maker], self._places.get(maker, {}).get(value)))
        # What a loop takes from its own end has no digest yet.
        return hash((self.digests.get(node, self._graph.ops[node]), port))

    def text(self, value: Value, depth: int = 1) -> str:
        """Such as `add(norm, its input)`."""
        node = value[0]
        if variable := self._side.analysis.program.carriers.get(node):
            return self._side.label(variable)
        if node not in self._flow.home:
            return self._flow.constant(node) if self._side.is_constant[node] else self.op_type(node)
        maker = self._flow.maker(value, self._call)
        if maker is None and self._call == ROOT:
            return leaf(self._graph.names[node])
        if maker is None:
            return "its input" if len(self._inputs) < 2 else f"input {self._inputs.get(value, 0) + 1}"
        if maker != self._call:
            return self.name(maker) + (
                f"[{place}]" if (place := self._places.get(maker, {}).get(value)) else ""
            )
        taken = [self.text(own, depth - 1) for own in self._flow.taken[node][:4]] if depth else ["…"]
        return f"{self.op_type(node)}({', '.join(filter(None, taken))})"

    def name(self, inner: int) -> str:
        outer: Unit = self._side.unit_of(self._call)
        path = self._side.unit_of(inner).path
        is_inside = is_within(path, outer.path) and path != outer.path
        return self._side.spelled(path[len(outer.path) :].lstrip("/") if is_inside else path)

    def _digest_op(self, node: int) -> int:
        kinds = self._side.analysis.kinds
        taken = [self.digest(value) for value in self._flow.taken[node]]
        if kinds.has(node, Kind.SUM | Kind.TOTAL) and not kinds.has(node, Kind.DIFFERENCE):
            taken.sort()
        # Two placeholders are told apart by their order alone.
        return hash((self._graph.ops[node], *taken, len(self.digests) if kinds.has(node, Kind.INPUT) else 0))

    def _seen_through(self, value: Value) -> Value:
        crossed = []
        while (maker := self._flow.maker(value, self._call)) not in (
            None,
            self._call,
        ) and maker not in self.calls:
            assert maker is not None
            if maker in self._through:
                value = self._through[maker] or value
                break
            self._through[maker] = None
            crossed.append(maker)
            value = self._main_input(maker, value)
        self._through |= dict.fromkeys(crossed, value)
        return value

    def _main_input(self, inner: int, result: Value) -> Value:
        """A block takes a mask and positions too. It stands in the path of what has its result's shape."""
        flow, depths = self._flow, self._graph.depths
        return max(
            flow.entering[inner],
            key=lambda value: (flow.shape(value) == flow.shape(result), depths[value[0]]),
            default=result,
        )
