"""All that can be drawn for one set of switches, before any box is opened or closed.

Boxes are numbers, as in `model.boxes`: the scopes of the drawn nodes, then those nodes. Constants, and
variables while their edges are hidden, are no boxes but chips on the ops that take them.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tb_varhide import limits
from tb_varhide.model.graph import Flags, Graph, Ints, members, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Family, Holding
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.scopes import Scopes
from tb_varhide.model.variables import Variable
from tb_varhide.passes.draft import Draft
from tb_varhide.view.keys import Address, BoxKey, Of, parse_key
from tb_varhide.view.plumbing import find_outputs, find_plumbing

DATA, VARIABLE, CONTROL = range(3)
NO_BOX = -1


class Share(NamedTuple):
    """What a scope of the analysis holds of one of the calls that were split."""

    scope: int
    number: int  # of the call, from 1


class Picture:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.analysis, self.graph = draft, draft.analysis, draft.graph
        graph = self.graph
        self.is_carrier = self.analysis.program.is_carrier
        self.is_constant = _constants(draft)
        drawn = ~(draft.removed | self.is_constant)
        drawn[[node for node, call in self.analysis.expansion.calls.items() if call.kind == "call"]] = False
        if draft.options.hide_variable_edges:
            drawn &= ~self.is_carrier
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
        # Folding can put a call inside each scope of a name that was within the limit.
        self.scopes = Scopes([draft.names[node] for node in self.nodes], deepest=2 * limits.MAX_SCOPE_DEPTH)
        self.first_node_box = len(self.scopes)
        self.slot_of_node = np.where(drawn, np.cumsum(drawn) - 1, NO_BOX)  # its place in `nodes`

        kept = draft.kept_edges & (graph.sources >= 0)
        bridges = np.array(plumbing.bypasses + draft.bridges, np.intp).reshape(-1, 3)
        sources = np.concatenate([graph.sources[kept], bridges[:, 0]])
        targets = np.concatenate([graph.targets[kept], bridges[:, 2]])
        shown = drawn[sources] & drawn[targets]
        self.ports = np.concatenate([graph.ports[kept], bridges[:, 1]])[shown]
        self.bridged = (np.arange(len(sources)) >= kept.sum() + len(plumbing.bypasses))[shown]
        self.kinds = np.where(
            self.ports < 0, CONTROL, np.where(self.is_carrier[sources[shown]], VARIABLE, DATA)
        )
        self.tails, self.heads = self.slot_of_node[sources[shown]], self.slot_of_node[targets[shown]]

        self.modules = {path: module for module, path in draft.folded.items() if len(module.calls) > 1}
        self._reentries = {module.calls[0]: module.reentries for module in draft.folded}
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
            *self.scopes.children[scope],
            *(self.first_node_box + slot for slot in self.scopes.nodes[scope]),
        ]

    def name(self, box: int) -> str:
        if self.is_scope(box):
            return self.scopes.paths[box]
        name, scope = self.draft.names[self.node_of(box)], self.parent(box)
        return f"{name}/({self.scopes.leaves[scope]})" if name == self.scopes.paths[scope] else name

    def module(self, box: int) -> Family | None:
        """The module whose calls the box holds."""
        return self.modules.get(self.scopes.paths[box]) if self.is_scope(box) else None

    def original_scope(self, box: int) -> int | None:
        """The analysis's scope that the box stands for. A layer's call is a node, and has one too."""
        if not self.is_scope(box):
            node = self.node_of(box)
            return self.analysis.scopes.of_node[node] if self.is_closed_layer[node] else None
        if share := self.shares.get(box):
            return share.scope
        return None if self.module(box) else self._original_scopes.get(self.scopes.paths[box])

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
        scope = None if box in self.shares else self.original_scope(box)
        calls = self.draft.split.get(scope or 0, [])
        return len(calls) if calls and calls[0].startswith(self.name(box) + "/") else 0

    def call_number(self, box: int) -> int | None:
        """Which call of its module the box is, where the picture made it one."""
        if share := self.shares.get(box):
            return share.number if share.scope in self.draft.split else None
        return self._folded_calls.get(self.original_scope(box) or 0)

    def variables_in(self, box: int) -> list[Variable]:
        """The variables that the box's forward ops use."""
        return [holding for holding in self.holdings_in(box) if isinstance(holding, Variable)]

    def holdings_in(self, box: int) -> list[Holding]:
        """Those variables, and the layers in it whose weights the graph does not list."""
        if module := self.module(box):
            scopes = module.calls
        elif (scope := self.original_scope(box)) is not None:
            scopes = (scope, *self._reentries.get(scope, ()))
        else:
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
        if share := self.shares.get(box):
            return Address(Of.CALL, paths[share.scope], share.number)
        scope = self.original_scope(box)
        return Address(Of.SCOPE, paths[scope]) if scope else Address(Of.PATH, self.scopes.paths[box])

    def locate(self, key: str) -> int | None:
        """The box that stands for a key now, whichever switches it was made under."""
        if (address := parse_key(key)) is None or address.of == Of.GROUP:
            return None
        of, name, number = address
        if of == Of.PATH:
            return self.scopes.index.get(name) or None
        node, scope = self.graph.index.get(name), self.analysis.scopes.index.get(name)
        if of == Of.NODE or not scope:
            return self.box_of_node(node) if of == Of.NODE and node is not None else None
        if of == Of.MODULE:
            if folded := next((path for f, path in self.draft.folded.items() if f.home == scope), None):
                return self.scopes.index.get(folded)
            scope = next((f.calls[0] for f in self.analysis.families if f.home == scope), None)
            if scope is None:
                return None
        box = self._split_boxes.get(Share(scope, number)) or self.scopes.index.get(
            self.draft.scope_paths[scope]
        )
        box = box or self._split_boxes.get(Share(scope, 1))
        return box or (None if node is None else self.box_of_node(node))

    def box_of_node(self, node: int) -> int | None:
        """A chip or plumbing is found on the first op that takes it, and an ending on the op before it."""
        if self.draft.removed[node] and self.slot_of_node[node] == NO_BOX:
            return None
        if node in self.analysis.expansion.calls and self.slot_of_node[node] == NO_BOX:
            return self.scopes.index.get(self.draft.names[node])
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
        return int(self._sizes[box]) if self.is_scope(box) else 1

    def _call_node(self, box: int) -> int | None:
        scope = self.original_scope(box) if self.is_scope(box) else None
        node = None if scope is None else self.graph.index.get(self.analysis.scopes.paths[scope])
        return node if node in self.analysis.expansion.calls else None

    @cached_property
    def shares(self) -> dict[int, Share]:
        """The boxes of the calls that were split, and the scopes within them."""
        shares = {}
        for scope, calls in self.draft.split.items():
            for number, path in enumerate(calls, 1):
                top = self.scopes.index.get(path)
                for box in walk(top, self.scopes.children.__getitem__) if top else ():
                    former = self.draft.scope_paths[scope] + self.scopes.paths[box][len(path) :]
                    if original := scope if box == top else self._original_scopes.get(former):
                        shares[box] = Share(original, number)
        return shares

    @cached_property
    def _split_boxes(self) -> dict[Share, int]:
        return {share: box for box, share in self.shares.items()}

    @cached_property
    def _folded_calls(self) -> dict[int, int]:
        return {call: n for module in self.modules.values() for n, call in enumerate(module.calls, 1)}

    @cached_property
    def _original_scopes(self) -> dict[str, int]:
        originals = dict(
            zip(reversed(self.draft.scope_paths), range(len(self.analysis.scopes))[::-1], strict=True)
        )
        calls = (module.calls[0] for module in self.draft.folded if len(module.calls) == 1)
        return originals | {self.draft.scope_paths[call]: call for call in calls}

    @cached_property
    def _rerouted(self) -> dict[int, list[Variable]]:
        """Where the op that takes a variable is hidden, or a list, the op that applies it shows the chip."""
        rerouted = defaultdict(list)
        for variable, usage in self.analysis.usage.items() if self.draft.counts["chosen ops"] else ():
            for use in usage.forward:
                if self.draft.removed[use.tap]:
                    rerouted[use.node].append(variable)
        for source, _, target in self._bypasses:
            if source in self.analysis.program.carriers:
                rerouted[target].append(self.analysis.program.carriers[source])
        return rerouted

    @cached_property
    def _sizes(self) -> Ints:
        return self.scopes.count(np.ones(len(self.nodes), bool))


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
