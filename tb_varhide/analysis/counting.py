"""How many computations a variable's uses amount to. One call may touch a variable in several ops."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from tb_varhide.analysis import ops
from tb_varhide.analysis.uses import Use
from tb_varhide.model.graph import Graph
from tb_varhide.model.scopes import ROOT, Scopes

Count = Callable[[Sequence[Use]], int]


def repeats(graph: Graph, uses: Sequence[Use]) -> int:
    """How often the same thing is done with the variable: the calls of its layer."""
    return _per_run(uses, _over_layers(lambda some: _alike(graph, some)))


def computations(graph: Graph, uses: Sequence[Use]) -> int:
    """Repeats, and also unlike products within one layer, such as with a kernel and with its transpose."""

    def in_layer(some: Sequence[Use]) -> int:
        applied = [use.part for use in some if ops.is_layer_op(graph.ops[use.node])]
        return max(_alike(graph, some), _commonest(applied))

    return _per_run(uses, _over_layers(in_layer))


def state_computations(
    graph: Graph, scopes: Scopes, uses: Sequence[Use], calls_of: Callable[[int], int]
) -> int:
    """One call touches its state many times, so a layer's weights tell its calls better: `calls_of`, or 0."""

    def total(some: Sequence[Use]) -> int:
        layers = {use.layer for use in some}
        by_layer: dict[int, list[Use]] = defaultdict(list)
        for use in some:
            around = [scope for scope in scopes.chain(use.layer) if scope in layers]
            by_layer[ROOT if ROOT in layers else around[-1]].append(use)
        return sum(calls_of(layer) or _alike(graph, inside) for layer, inside in by_layer.items())

    return _per_run(uses, total)


def _over_layers(count: Count) -> Count:
    def total(uses: Sequence[Use]) -> int:
        by_layer: dict[int, list[Use]] = defaultdict(list)
        for use in uses:
            by_layer[use.layer].append(use)
        return sum(1 if len(some) == 1 else count(some) for some in by_layer.values())

    return total


def _alike(graph: Graph, uses: Sequence[Use]) -> int:
    # Calls in training and in inference mode take the variable alike, and go on differently.
    taps = {use.tap: use.part for use in uses if use.tap != use.node or graph.ops[use.tap] != "MatMul"}
    taken = [(graph.ops[tap], part) for tap, part in taps.items()]
    return max(_commonest([manner(graph, use) for use in uses]), _commonest(taken))


def manner(graph: Graph, use: Use) -> Hashable:
    """Equal for two uses that do the same with a variable."""
    op = graph.ops[use.node]
    if op != "MatMul":
        return op, use.way, use.part
    attrs = graph.definition(use.node).attr
    return op, use.way, use.part, "transpose_b" in attrs and attrs["transpose_b"].b


def _commonest(keys: Sequence[Hashable]) -> int:
    return max(Counter(keys).values(), default=0)


def _per_run(uses: Sequence[Use], count: Count) -> int:
    return count(_one_run(uses, count, 0))


def _one_run(uses: Sequence[Use], count: Count, depth: int) -> list[Use]:
    """The uses that happen together: of a conditional's branches only the busiest."""
    running: list[Use] = []
    choices: dict[int, dict[int, list[Use]]] = defaultdict(lambda: defaultdict(list))
    for use in uses:
        if len(use.branches) > depth:
            decider, way = use.branches[depth]
            choices[decider][way].append(use)
        else:
            running.append(use)
    for ways in choices.values():
        running += max((_one_run(some, count, depth + 1) for some in ways.values()), key=count)
    return running
