"""All that can be drawn for one set of switches, before any box is opened or closed.

Boxes are numbers, as in `graph.boxes`: the scopes of the drawn nodes, then those nodes. Constants, and
variables while their edges are hidden, are no boxes: they are chips on the ops that take them.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

import numpy as np

from tb_varhide.model.boxes import SiblingArrows
from tb_varhide.model.graph import Flags, Ints, members, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.modules import Family, Holding
from tb_varhide.model.scopes import ROOT, Scopes
from tb_varhide.model.variables import Variable
from tb_varhide.passes.draft import Draft

DATA, VARIABLE, CONTROL = range(3)
NO_BOX = -1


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
        drawn[draft.junctions] = True
        if not drawn.any():
            drawn = ~draft.removed  # constants or variables are all that there is
        self.nodes = members(drawn)
        self.scopes = Scopes([draft.names[node] for node in self.nodes])
        self.first_node_box = len(self.scopes)
        self.slot_of_node = np.where(drawn, np.cumsum(drawn) - 1, NO_BOX)  # its place in `nodes`

        kept = draft.kept_edges & (graph.sources >= 0)
        bridges = np.array(draft.bridges, np.intp).reshape(-1, 3)
        sources = np.concatenate([graph.sources[kept], bridges[:, 0]])
        targets = np.concatenate([graph.targets[kept], bridges[:, 2]])
        shown = drawn[sources] & drawn[targets]
        self.ports = np.concatenate([graph.ports[kept], bridges[:, 1]])[shown]
        self.bridged = (np.arange(len(sources)) >= kept.sum())[shown]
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
        return None if self.module(box) else self._original_scopes.get(self.scopes.paths[box])

    def is_variable(self, box: int) -> bool:
        """Whether the box is a variable, or the scope of one."""
        if self.is_scope(box):
            scope = self.original_scope(box)
            node = self.graph.index.get(
                self.scopes.paths[box] if scope is None else self.analysis.scopes.paths[scope]
            )
        else:
            node = self.node_of(box)
        carriers = self.analysis.program.carriers
        return node in carriers and node in carriers[node].nodes

    def holds_weights(self, box: int) -> bool:
        """Whether the box is a layer or module that has weights."""
        scope, analysis = self.original_scope(box), self.analysis
        if scope is None or not (scope in analysis.used_in or scope in analysis.stated_calls):
            return self.module(box) is not None
        return not analysis.layers.is_op_scope(scope)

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

    def key(self, box: int) -> str:
        """Made of original names, so that it outlasts a switch."""
        if not self.is_scope(box):
            return "n:" + self.graph.names[self.node_of(box)]
        if module := self.module(box):
            return "m:" + self.analysis.scopes.paths[module.home]
        scope = self.original_scope(box)
        return "p:" + self.scopes.paths[box] if scope is None else "s:" + self.analysis.scopes.paths[scope]

    def locate(self, key: str) -> int | None:
        """The box that stands for a key now, whichever switches it was made under."""
        kind, _, name = key.partition(":")
        if kind == "n":
            return self.box_of_node(self.graph.index[name]) if name in self.graph.index else None
        scope = self.analysis.scopes.index.get(name)
        if kind == "m":
            homes = ((module, path) for module, path in self.draft.folded.items() if module.home == scope)
            if folded := next(homes, None):
                return self.scopes.index.get(folded[1])
            scope = next((module.calls[0] for module in self.analysis.families if module.home == scope), None)
        path = name if kind == "p" else self.draft.scope_paths[scope] if scope and kind in ("m", "s") else ""
        if scope and path not in self.scopes.index and name in self.graph.index:
            return self.box_of_node(self.graph.index[name])
        return self.scopes.index.get(path) or None

    def box_of_node(self, node: int) -> int | None:
        """A node that is a chip is found on the first op that takes it."""
        if self.draft.removed[node] and self.slot_of_node[node] == NO_BOX:
            return None
        if node in self.analysis.expansion.calls and self.slot_of_node[node] == NO_BOX:
            return self.scopes.index.get(self.draft.names[node])
        slots = (self.slot_of_node[n] for n in walk(node, self.graph.consumers.__getitem__))
        return next((self.first_node_box + int(slot) for slot in slots if slot != NO_BOX), None)

    def slots_in(self, boxes: list[int]) -> Flags:
        """Which of `nodes` lie in these boxes."""
        inside = self.scopes.nodes_under(filter(self.is_scope, boxes))
        inside[[box - self.first_node_box for box in boxes if not self.is_scope(box)]] = True
        return inside

    def size(self, box: int) -> int:
        return int(self._sizes[box]) if self.is_scope(box) else 1

    def model_size(self, box: int) -> int:
        """How many of its nodes are the model's own computations."""
        return int(
            self._model_sizes[box] if self.is_scope(box) else self._in_model[box - self.first_node_box]
        )

    def first_slot(self, box: int) -> int:
        return int(self._first_slots[box]) if self.is_scope(box) else box - self.first_node_box

    @cached_property
    def sibling_arrows(self) -> SiblingArrows:
        return SiblingArrows(self.scopes, self.tails, self.heads)

    @cached_property
    def _original_scopes(self) -> dict[str, int]:
        originals = dict(
            zip(reversed(self.draft.scope_paths), range(len(self.analysis.scopes))[::-1], strict=True)
        )
        calls = (module.calls[0] for module in self.draft.folded if len(module.calls) == 1)
        return originals | {self.draft.scope_paths[call]: call for call in calls}

    @cached_property
    def _rerouted(self) -> dict[int, list[Variable]]:
        """Where the op that takes a variable is hidden, the op that applies it shows the chip."""
        rerouted = defaultdict(list)
        for variable, usage in self.analysis.usage.items() if self.draft.counts["chosen ops"] else ():
            for use in usage.forward:
                if self.draft.removed[use.tap]:
                    rerouted[use.node].append(variable)
        return rerouted

    @cached_property
    def _in_model(self) -> Flags:
        return self.analysis.in_model[self.nodes]

    @cached_property
    def _sizes(self) -> Ints:
        return self.scopes.count(np.ones(len(self.nodes), bool))

    @cached_property
    def _model_sizes(self) -> Ints:
        return self.scopes.count(self._in_model)

    @cached_property
    def _first_slots(self) -> Ints:
        first = np.full(len(self.scopes), len(self.nodes), np.intp)
        np.minimum.at(first, self.scopes.node_scopes, np.arange(len(self.nodes)))
        self.scopes.pass_up(first, np.minimum)
        first[ROOT] = 0
        return first


def _constants(draft: Draft) -> Flags:
    """Constants, and the op through which a frozen graph reads each former variable."""
    graph = draft.graph
    constant = draft.of_kind(Kind.CONSTANT)
    passes = draft.of_kind(Kind.PASS) & ~draft.of_kind(Kind.SWITCH)
    reads = graph.is_data & constant[graph.sources] & passes[graph.targets]
    constant[graph.targets[reads]] = True
    chips: Flags = constant & graph.is_consumed
    return chips
