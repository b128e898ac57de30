"""All that can be drawn for one set of switches, before any box is opened, closed or hidden.

Boxes are numbers, as in `model.boxes`: those of the draft's tree, then the drawn nodes. Constants, and
variables while their edges are hidden, are no boxes but chips on the ops that take them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from tb_varhide.model.graph import Flags, Graph, Ints, members, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Family, Holding
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.tree import NO_BOX, Origin
from tb_varhide.view.edges import Edges, edges_of
from tb_varhide.view.keys import Address, BoxKey, Of, parse_key
from tb_varhide.view.plumbing import find_outputs, find_plumbing

__all__ = ["NO_BOX", "Picture"]


class Picture:
    def __init__(self, draft: Draft, unused: Iterable[int] = ()) -> None:
        """`unused` are the nodes of variables that are drawn in any case, since no op has their chips."""
        self.draft, self.analysis, self.graph = draft, draft.analysis, draft.graph
        graph = self.graph
        self.is_carrier = self.analysis.program.is_carrier
        self.is_constant = _constants(draft)
        drawn = ~(draft.removed | self.is_constant)
        drawn[[node for node, call in self.analysis.expansion.calls.items() if call.kind == "call"]] = False
        if draft.options.hide_variable_edges:
            drawn &= ~self.is_carrier
            drawn |= graph.flags(node for node in unused if node < len(graph)) & ~draft.removed
        self.outputs = find_outputs(draft)
        plumbing = find_plumbing(draft, self.outputs)
        self.is_plumbing = plumbing.nodes & drawn
        self._bypasses = plumbing.bypasses
        drawn &= ~plumbing.nodes
        drawn[draft.junctions] = True
        self.is_shared_constant = _feeds_several(graph, self.is_constant & ~draft.removed, drawn)
        if not draft.options.hide_variable_edges:  # like a variable, it then has a box and arrows
            drawn |= self.is_shared_constant
            self.is_constant &= ~self.is_shared_constant
        if not drawn.any():
            drawn = ~draft.removed  # constants or variables are all that there is
        self.nodes = members(drawn)
        self.scopes = draft.tree.of_only(drawn)
        self.sizes = self.scopes.count(np.ones(len(self.nodes), bool))  # a scope without nodes is no box
        self.first_node_box = len(self.scopes)
        self.slot_of_node = np.where(drawn, np.cumsum(drawn) - 1, NO_BOX)  # its place in `nodes`

        kept = draft.kept_edges & (graph.sources >= 0)
        wires = np.stack([graph.sources[kept], graph.ports[kept], graph.targets[kept]], axis=1)
        self.edges = self._drawn_edges(wires, bridged=False)
        for more, bridged in ((plumbing.bypasses, False), (draft.bridges, True)):
            wires = np.array(more, np.intp).reshape(-1, 3)
            self.edges = self.edges.joined(self._drawn_edges(wires, bridged=bridged))

        closed = (scope for scope, module in self.analysis.program.calls.items() if module.closed)
        self.is_closed_layer = graph.flags(
            n for n in map(self.analysis.program.namesake, closed) if n is not None
        )

    def is_scope(self, box: int) -> bool:
        return box < self.first_node_box

    def node_of(self, box: int) -> int:
        return self.nodes[box - self.first_node_box]

    def parent(self, box: int) -> int:
        return (
            self.scopes.parents[box] if self.is_scope(box) else self.scopes.of_node[box - self.first_node_box]
        )

    def children(self, scope: int) -> list[int]:
        return [
            *filter(self.sizes.item, self.scopes.children[scope]),
            *(self.first_node_box + slot for slot in self.scopes.nodes[scope]),
        ]

    def name(self, box: int) -> str:
        if self.is_scope(box):
            return self.draft.tree.path(box)
        name, scope = self.draft.name(self.node_of(box)), self.parent(box)
        return f"{name}/({self.scopes.leaves[scope]})" if name == self.draft.tree.path(scope) else name

    def origin(self, box: int) -> Origin:
        """A layer's call that is one node stands for a scope too."""
        if self.is_scope(box):
            return self.draft.tree.origin(box)
        node = self.node_of(box)
        return Origin((self.analysis.scopes.of_node[node],)) if self.is_closed_layer[node] else Origin()

    def module(self, box: int) -> Family | None:
        """The module whose calls the box holds."""
        return self.origin(box).module

    def original_scope(self, box: int) -> int | None:
        """The analysis's scope that the box is known by."""
        return next(iter(self.origin(box).scopes), None)

    def original_scopes(self, box: int) -> tuple[int, ...]:
        """All that the box holds."""
        origin = self.origin(box)
        return origin.module.calls + origin.module.reentries if origin.module else origin.scopes

    def stated(self, box: int) -> ModuleFacts | None:
        """The module of which the box is a stated call, or holds the calls."""
        scope = module.calls[0] if (module := self.module(box)) else self.original_scope(box)
        return None if scope is None else self.analysis.program.calls.get(scope)

    def is_library_layer(self, box: int) -> bool:
        return (facts := self.stated(box)) is not None and facts.is_layer

    def is_loop(self, box: int) -> bool:
        """A call of a loop's body, or the scope of ops whose results meet again in it."""
        if (node := self._call_node(box)) is not None:
            return self.analysis.expansion.calls[node].kind == "loop"
        scope = self.original_scope(box) if self.is_scope(box) else None
        if not scope or not self.analysis.layers.is_op_scope(scope):
            return False
        depths, graph = self.analysis.graph.depths, self.analysis.graph
        joins = (n for n in self.analysis.scopes.nodes[scope] if self.analysis.kinds.has(n, Kind.JUNCTION))
        return any(depths[source] > depths[join] for join in joins for source in graph.inputs[join])

    def is_function(self, box: int) -> bool:
        return self._call_node(box) is not None

    def holds_calls(self, box: int) -> int:
        """How many calls of one module the box holds, each in a box of its own."""
        if module := self.module(box):
            return len(module.calls)
        calls = self.draft.split.get(self.original_scope(box) or ROOT, [])
        return len(calls) if calls and self.scopes.parents[calls[0]] == box else 0

    def call_number(self, box: int) -> int | None:
        """Which call of its module the box is, where the picture made it one."""
        scope, share = self.original_scope(box) or ROOT, self.origin(box).share
        if share:
            return share if scope in self.draft.split else None
        return self._folded_calls.get(scope)

    def variables_in(self, box: int) -> list[Variable]:
        """The variables that the box's forward ops use."""
        return [holding for holding in self.holdings_in(box) if isinstance(holding, Variable)]

    def holdings_in(self, box: int) -> list[Holding]:
        """Those variables, and the layers in it whose weights the graph does not list."""
        if not (scopes := self.original_scopes(box)):
            return [] if self.is_scope(box) else list(self.variables_of(self.node_of(box)))
        return list(dict.fromkeys(held for scope in scopes for held in self.analysis.holdings.get(scope, ())))

    def variables_of(self, node: int) -> list[Variable]:
        carriers = self.analysis.program.carriers
        taken = [] if node in carriers else [carriers[s] for s in self.graph.inputs[node] if s in carriers]
        return list(dict.fromkeys([*taken, *self._rerouted.get(node, ())]))

    def key(self, box: int) -> BoxKey:
        return self.address(box).key

    def address(self, box: int) -> Address:
        paths = self.analysis.scopes.paths
        if not self.is_scope(box):
            return Address(Of.NODE, self.graph.names[self.node_of(box)])
        if module := self.module(box):
            return Address(Of.MODULE, paths[module.home])
        if (scope := self.original_scope(box)) is None:
            return Address(Of.PATH, self.draft.tree.path(box))
        share = self.origin(box).share
        return Address(Of.CALL, paths[scope], share) if share else Address(Of.SCOPE, paths[scope])

    def locate(self, key: str) -> int | None:
        """The box that stands for a key now, whichever switches it was made under."""
        if (address := parse_key(key)) is None or address.of == Of.GROUP:
            return None
        of, name, number = address
        if of == Of.PATH:
            return self._if_drawn(self.draft.tree.index.get(name))
        node, scope = self.graph.index.get(name), self.analysis.scopes.index.get(name)
        if of == Of.NODE or not scope:
            return self.box_of_node(node) if of == Of.NODE and node is not None else None
        if of == Of.MODULE:
            if folded := next((box for f, box in self.draft.tree.of_module.items() if f.home == scope), None):
                return self._if_drawn(folded)
            scope = next((f.calls[0] for f in self.analysis.families if f.home == scope), None)
            if scope is None:
                return None
        return self.box_of_scope(scope, number) or (None if node is None else self.box_of_node(node))

    def box_of_scope(self, scope: int, share: int = 0) -> int | None:
        """For a scope of the analysis: that call's share of it, or the whole, or else the first call's."""
        tree = self.draft.tree
        boxes = (tree.of_share.get((scope, share)), int(tree.of_scope[scope]), tree.of_share.get((scope, 1)))
        if box := next(filter(None, map(self._if_drawn, boxes)), None):
            return box
        alone = self.analysis.program.namesake(scope) if scope in self.analysis.program.calls else None
        return None if alone is None or alone >= len(self.graph) else self.box_of_node(alone)

    def box_of_node(self, node: int) -> int | None:
        """A chip or plumbing is found on the first op that takes it, and an ending on the op before it."""
        if self.draft.removed[node] and self.slot_of_node[node] == NO_BOX:
            return None
        if node in self.analysis.expansion.calls and self.slot_of_node[node] == NO_BOX:
            return (
                self._if_drawn(self.draft.tree.of_node[node]) if self.draft.tree.is_namesake[node] else None
            )
        ways = (
            (self.graph.consumers, self.graph.inputs) if self.is_plumbing[node] else (self.graph.consumers,)
        )
        slots = (self.slot_of_node[n] for way in ways for n in walk(node, way.__getitem__))
        return next((self.first_node_box + int(slot) for slot in slots if slot != NO_BOX), None)

    def slots_in(self, boxes: list[int]) -> Flags:
        """Which of `nodes` lie in these boxes."""
        inside = self.scopes.nodes_under(filter(self.is_scope, boxes))
        inside[[box - self.first_node_box for box in boxes if not self.is_scope(box)]] = True
        return inside

    def size(self, box: int) -> int:
        return int(self.sizes[box]) if self.is_scope(box) else 1

    def _call_node(self, box: int) -> int | None:
        scope = self.original_scope(box) if self.is_scope(box) else None
        node = None if scope is None else self.graph.index.get(self.analysis.scopes.paths[scope])
        return node if node in self.analysis.expansion.calls else None

    def _if_drawn(self, box: int | None) -> int | None:
        return box if box and self.sizes[box] else None

    def _drawn_edges(self, wires: Ints, *, bridged: bool) -> Edges:
        """`wires` has a row of source, port and target for each edge."""
        wires[:, [0, 2]] = self.slot_of_node[wires[:, [0, 2]]]
        drawn = (wires[:, 0] != NO_BOX) & (wires[:, 2] != NO_BOX)
        is_carrier = self.is_carrier[: len(self.graph)][self.slot_of_node != NO_BOX]
        return edges_of(wires[drawn], is_carrier, bridged=bridged)

    @cached_property
    def _folded_calls(self) -> dict[int, int]:
        modules = (module for module in self.draft.folded if len(module.calls) > 1)
        return {call: number for module in modules for number, call in enumerate(module.calls, 1)}

    @cached_property
    def _rerouted(self) -> dict[int, list[Variable]]:
        """Where a list takes a variable, the op that takes the list shows the chip."""
        rerouted = defaultdict(list)
        for source, _, target in self._bypasses:
            if source in self.analysis.program.carriers:
                rerouted[target].append(self.analysis.program.carriers[source])
        return rerouted


def _constants(draft: Draft) -> Flags:
    """Constants, and the op through which a frozen graph reads each former variable."""
    graph = draft.graph
    constant = draft.of_kind(Kind.CONSTANT)
    passes = draft.of_kind(Kind.PASS) & ~draft.of_kind(Kind.SWITCH)
    reads = graph.is_data & constant[graph.sources] & passes[graph.targets]
    constant[graph.targets[reads]] = True
    chips: Flags = constant & graph.is_consumed
    return chips


def _feeds_several(graph: Graph, sources: Flags, targets: Flags) -> Flags:
    edges = graph.is_data & sources[graph.sources] & targets[graph.targets]
    pairs = np.unique(graph.sources[edges] * len(graph) + graph.targets[edges])
    return np.bincount(pairs // max(len(graph), 1), minlength=len(graph)) > 1
