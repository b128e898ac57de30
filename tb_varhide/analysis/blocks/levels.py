"""The plain parts of a scope. Each scope costs only what lies within it, and only when it is asked for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.blocks.parts import Part, PlainKind, Wire
from tb_varhide.analysis.flow import taking
from tb_varhide.model.graph import Flags, Ints
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import leaf
from tb_varhide.model.purposes import Purpose, purpose_of
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.scopes import ROOT, Scopes
from tb_varhide.model.tensors import Shape, output_shape
from tb_varhide.model.variables import Variable

_LAYERS_IN_ONE = 2  # a recurrent cell has two matrices


class Levels:
    """`nodes` are the graph's nodes to arrange, `scopes` the tree of their names, and `wires` their edges.

    Boxes are numbers, as in `model.boxes`. Nodes are ranked so that those of a scope lie side by side.
    """

    def __init__(
        self, analysis: Analysis, nodes: Sequence[int], scopes: Scopes, wires: Ints, outputs: Flags
    ) -> None:
        self.analysis, self._scopes, self._outputs = analysis, scopes, outputs
        self._nodes = np.array(nodes, np.intp)
        sizes = scopes.count(np.ones(len(nodes), bool))
        self._sizes: list[int] = sizes.tolist()
        self._starts = _starts(scopes, sizes)
        self._slots = np.argsort(np.array(self._starts, np.intp)[scopes.node_scopes], kind="stable")
        self._ranked = self._nodes[self._slots]
        self._ranks = np.full(len(analysis.graph), -1, np.intp)
        self._ranks[self._ranked] = np.arange(len(nodes))
        self._wires = wires
        self._ends = [self._ranks[wires[:, column]] for column in (0, 2)]
        self._by_end = [np.argsort(ends, kind="stable") for ends in self._ends]
        self._taken = _weights_by_node(analysis)
        self._users: Ints = np.flatnonzero(analysis.graph.flags(self._taken)[self._ranked])

    def parts(self, scope: int) -> list[Part]:
        """In the order of the file."""
        scopes = self._scopes
        boxes = [len(scopes) + slot for slot in scopes.nodes[scope]]
        boxes += [child for child in scopes.children[scope] if self._sizes[child]]
        parts = [self._part(box) for box in boxes]
        starts = np.array([self._span(box)[0] for box in boxes], np.intp)
        low, high = self._span(scope)
        for own, other, order in zip(self._ends, self._ends[::-1], self._by_end, strict=True):
            edges = order[slice(*np.searchsorted(own, [low, high], sorter=order))]
            here, there = (np.searchsorted(starts, ends[edges], "right") - 1 for ends in (own, other))
            crossing = (here != there) | (other[edges] >= high)
            for number, wire in zip(
                here[crossing].tolist(), self._wires[edges[crossing]].tolist(), strict=True
            ):
                part = parts[number]
                (part.gives if own is self._ends[0] else part.takes).append(Wire(*wire))
        holders = Counter(weight for part in parts for weight in part.weights)
        for part in parts:
            part.shape = self._shape(part)
            part.shared = frozenset(weight for weight in part.weights if holders[weight] > 1)
        return sorted(parts, key=lambda part: self.nodes_in(part.box).min())

    def nodes_in(self, box: int) -> Ints:
        return self._ranked[slice(*self._span(box))]

    def is_node(self, part: Part) -> bool:
        return part.box >= len(self._scopes)

    def scope_of(self, part: Part) -> int:
        """The analysis's scope that has the name of a plain part, if there is one."""
        scopes = self.analysis.scopes
        around = scopes.chain(scopes.of_node[self.nodes_in(part.box)[0]])
        return next((scope for scope in around if scopes.leaves[scope] == part.name), ROOT)

    def stated(self, part: Part) -> ModuleFacts | None:
        """The module of which a plain part is a stated call."""
        calls = self.analysis.program.calls
        return calls.get(self.scope_of(part)) if calls and part.kind == "scope" else None

    def is_leaf(self, scope: int) -> bool:
        """Whether it is one layer at most."""
        return scope != ROOT and self._part(scope).is_leaf

    def _span(self, box: int) -> tuple[int, int]:
        if box < len(self._scopes):
            return self._starts[box], self._starts[box] + self._sizes[box]
        rank = int(self._ranks[self._nodes[box - len(self._scopes)]])
        return rank, rank + 1

    def _part(self, box: int) -> Part:
        (low, high), nodes = self._span(box), self.nodes_in(box)
        users = self._ranked[self._users[slice(*np.searchsorted(self._users, [low, high]))]].tolist()
        taken = [weight for node in users for weight in self._taken[node]]
        part = Part("op", self._name(box), box, weights=dict.fromkeys(taken), uses=len(taken))
        part.kind = self._kind(part)
        part.products = int(self._products[nodes].sum())
        part.likeness = int(self._op_marks[nodes].sum()) + sum(map(self._mark, users))
        if stated := self.stated(part):
            part.likeness += hash(stated.class_name)
        part.is_aside = not (part.has_weights or self._follows_layer[nodes].any())
        part.is_leaf = box >= len(self._scopes) or self._is_one_layer(part, users)
        return part

    def _is_one_layer(self, part: Part, users: list[int]) -> bool:
        """By the scopes that its weights are applied in; where there is only its own, by their number."""
        analysis, around = self.analysis, self._original(part.box)
        products = [node for node in users if self._products[node]]
        if {analysis.layers.of(node) for node in users} - {around}:
            return False
        matrices = len({self._taken[node][0] for node in products}) if part.weights else part.products
        is_stated = around in analysis.program.calls and len(users) < len(self._users)
        return matrices <= _LAYERS_IN_ONE or is_stated

    def _original(self, scope: int) -> int:
        """The layer of the analysis that holds all of the scope's nodes."""
        scopes = self.analysis.scopes
        own = scopes.node_scopes[self.nodes_in(scope)]
        common = int(own[0])
        for other in set(own.tolist()):
            common = scopes.common(common, other)
        return self.analysis.layers.around(common)

    def _name(self, box: int) -> str:
        if box < len(self._scopes):
            return self._scopes.leaves[box]
        return leaf(self.analysis.program.places[self._nodes[box - len(self._scopes)]])

    def _kind(self, part: Part) -> PlainKind:
        analysis, box, nodes = self.analysis, part.box, self.nodes_in(part.box)
        scopes, first = analysis.scopes, int(nodes[0])
        own = scopes.of_node[first]
        if analysis.program.is_carrier[nodes].all():
            return "variable"
        if box >= len(self._scopes):
            if analysis.kinds.has(first, Kind.INPUT) or self._outputs[first]:
                return "output" if self._outputs[first] else "input"
            is_call = own in analysis.program.calls and analysis.program.calls[own].closed
            return "scope" if is_call else "op"
        # A composite op, such as a softmax of five ops, is an op. The scope of a call or a loop is not.
        own = self.scope_of(part)
        namesake = analysis.graph.index.get(scopes.paths[own], -1)
        if namesake in analysis.program.carriers:
            return "scope" if analysis.computes[nodes].any() else "variable"
        if own in analysis.program.calls or namesake in analysis.expansion.calls:
            return "scope"
        products = self._products[nodes].sum()
        is_op = analysis.layers.is_op_scope(own) or (
            namesake >= 0 and own not in analysis.used_in and not products
        )
        return "op" if is_op and products <= 1 else "scope"

    def _shape(self, part: Part) -> Shape | None:
        graph = self.analysis.graph
        tensors = {(wire.tail, wire.port) for wire in part.gives if wire.port >= 0}
        if not tensors:
            nodes = self.nodes_in(part.box)
            tensors = {(node, 0) for node in nodes[self._is_end[nodes]].tolist()}
        if len(tensors) != 1:
            return None
        node, port = tensors.pop()
        return output_shape(graph.definition(node), port)

    def _mark(self, node: int) -> int:
        shapes = (
            weight.facts.shape if isinstance(weight, Variable) else self.analysis.program.configuration(node)
            for weight in self._taken[node]
        )
        return hash(tuple(shapes))

    @cached_property
    def _is_end(self) -> Flags:
        ends = self.analysis.flow.active.copy()
        ends[self._wires[self._wires[:, 1] >= 0, 0]] = False
        return ends

    @cached_property
    def _follows_layer(self) -> Flags:
        flow = self.analysis.flow
        return flow.layered if flow.layered.any() else flow.active & ~self.analysis.kinds.flags(Kind.INPUT)

    @cached_property
    def _op_marks(self) -> Ints:
        """A number for each op type. A layer that is idle at inference is like none.

        A block that is given a mask is like one that is not, so masks and their reshaping do not count.
        """
        analysis, by_op = self.analysis, self.analysis.graph.by_op
        marks = np.zeros(len(analysis.graph), np.intp)
        numbers = np.random.default_rng(0).integers(1 << 40, size=len(by_op))
        for number, (op, nodes) in zip(numbers.tolist(), by_op.items(), strict=True):
            marks[nodes] = 0 if purpose_of(op) in (Purpose.MASK, Purpose.RESHAPE) else number
        marks[analysis.kinds.flags(Kind.PASS) | ~analysis.flow.active] = 0
        return marks

    @cached_property
    def _products(self) -> Flags:
        analysis = self.analysis
        graph, kinds = analysis.graph, analysis.kinds
        if self._taken:
            return graph.flags(_products(analysis, self._taken))
        # A frozen graph has constants in the place of its weights.
        takes_constant = taking(graph, ~analysis.flow.active)
        return kinds.flags(Kind.APPLY) & ~kinds.flags(Kind.BIAS) & analysis.flow.active & takes_constant


def _starts(scopes: Scopes, sizes: Ints) -> list[int]:
    """The rank of each scope's first node. Its own nodes come before those of the scopes inside it."""
    starts = [0] * len(scopes)
    free: list[int] = np.bincount(scopes.node_scopes, minlength=len(scopes)).tolist()
    for level, parents in scopes.levels:
        held = sizes[level] > 0
        for scope, parent in zip(level[held].tolist(), parents[held].tolist(), strict=True):
            starts[scope] = starts[parent] + free[parent]
            free[parent] += int(sizes[scope])
    return starts


def _weights_by_node(analysis: Analysis) -> dict[int, list[Holding]]:
    taken: dict[int, list[Holding]] = defaultdict(list)
    for variable, usage in analysis.usage.items():
        for use in usage.forward if usage.kind == "weight" else ():
            taken[use.node].append(variable)
    for scope, module in analysis.stated_calls.items():
        if module.unlisted_weights and (node := analysis.program.namesake(scope)) is not None:
            taken[node].append(module)
    return dict(taken)


def _products(analysis: Analysis, taken: dict[int, list[Holding]]) -> Iterator[int]:
    @cache
    def is_matrix(weight: Holding) -> bool:
        if not isinstance(weight, Variable):
            return True
        shape = weight.facts.shape
        return (shape is None or len(shape) > 1) and any(u.is_product for u in analysis.usage[weight].forward)

    for node, weights in taken.items():
        if any(map(is_matrix, weights)) and not analysis.kinds.has(node, Kind.BIAS):
            yield node
