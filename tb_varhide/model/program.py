"""A graph as its framework understands it: all that the analysis, the report and the view are told."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from tb_varhide.model.costs import CostTable
from tb_varhide.model.expansion import Branch, Expansion
from tb_varhide.model.graph import Flags, Graph
from tb_varhide.model.kinds import Kinds
from tb_varhide.model.recording import Cut, ModuleFacts, Recording
from tb_varhide.model.scopes import Scopes
from tb_varhide.model.stored import ModelGraph
from tb_varhide.model.variables import Variable


@dataclass(frozen=True)
class BackwardPass:
    """What a framework can tell of the gradients in a graph. The analysis follows them on."""

    seeds: Sequence[int] = ()  # nodes whose value is a gradient
    nodes: Sequence[int] = ()  # nodes that the framework made for gradients, with their constants and shapes
    differentiated: Sequence[int] = ()  # forward nodes that have a gradient
    names_all: bool = True  # False: `differentiated` has only some, as a tape names only loops and branches


@dataclass(frozen=True)
class Cuts:
    """Where no gradient passes back."""

    # A deliberate stop comes before an op that only has no derivative, and so is the first to be blamed.
    nodes: Mapping[int, Cut] = field(default_factory=dict)
    with_indices: Sequence[int] = ()  # ops such as top-k, whose results after the first are indices


@dataclass(frozen=True, eq=False)
class Program:
    """Node numbers are those of `graph`: the nodes of `top_level`, then those of the expanded calls."""

    source: ModelGraph
    top_level: Graph
    expansion: Expansion
    kinds: Kinds
    variables: list[Variable]
    carriers: dict[int, Variable]  # each variable's nodes, and those whose output is just its handle or value
    places: list[str]  # the name that each node is shown under: its own, unless that misleads
    scopes: Scopes  # of `places`
    recording: Recording  # without modules where none is stated
    calls: Mapping[int, ModuleFacts] = field(default_factory=dict)  # the scopes that are stated calls
    op_scopes: Container[int] = frozenset()  # opened by a composite op, a loop or a branch
    backward: BackwardPass = BackwardPass()
    cuts: Callable[[], Cuts] = Cuts  # found on demand: a rewrite needs none
    costs: Callable[[], CostTable] = CostTable  # likewise
    op_settings: Callable[[int], Mapping[str, str]] = lambda node: {}  # under the names that layers use
    results: Sequence[int] | None = None  # what the graph is run for; None if that may be any node
    initializers: Sequence[int] = ()  # writes that are known to give a variable its first value
    # What, beside its type, tells how an op applies a weight: "transpose_b=True".
    settings: Callable[[int], tuple[str, ...]] = lambda node: ()
    # Equal for two ops of the kind SLICE that take the same part.
    bounds: Callable[[int], Hashable] = lambda node: node
    # For a node and its layer: the branch that alone takes its result, though it lies before the conditional.
    hoisted_from: Callable[[int, int], Sequence[Branch]] = lambda node, layer: ()
    # Nodes that are only a result of another: where a log repeats an op for each result, or unpacks a tuple.
    result_of: Mapping[int, int] = field(default_factory=dict)
    # A constant's value, where no `value` attr holds it. Empty for one that is not worth showing.
    constant_text: Callable[[int], str | None] = lambda node: None

    @property
    def graph(self) -> Graph:
        return self.expansion.graph

    @cached_property
    def is_carrier(self) -> Flags:
        return self.graph.flags(self.carriers)

    def configuration(self, node: int) -> Hashable:
        """A closed layer's class and settings, without what differs from one layer object to the next."""
        definition = self.graph.definition(node)
        keys = sorted(key for key in definition.attr if "name" not in key and not key.startswith("_"))
        return definition.op, *((key, definition.attr[key].SerializeToString()) for key in keys)

    def namesake(self, scope: int) -> int | None:
        """The node that has the scope's own name."""
        return self._placed.get(self.scopes.paths[scope])

    @cached_property
    def _placed(self) -> dict[str, int]:
        if self.places is self.graph.names:
            return self.graph.index
        return {place: node for node, place in enumerate(self.places)}


def with_calls(
    places: Sequence[str], calls: Iterable[tuple[str, ModuleFacts]], extra: Iterable[str] = ()
) -> tuple[Scopes, dict[int, ModuleFacts]]:
    """The scopes of `places`, among which a call that is one node has one too, and the calls by scope."""
    by_path = dict(calls)
    scopes = Scopes(places, extra=[*extra, *by_path])
    return scopes, {scopes.index[path]: module for path, module in by_path.items() if path}
