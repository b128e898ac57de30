"""How many computations a variable's uses amount to. One call may touch a variable in several ops."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence

from tb_varhide.analysis import ops
from tb_varhide.analysis.uses import Use
from tb_varhide.graph.core import Graph

Count = Callable[[Sequence[Use]], int]


def repeats(graph: Graph, uses: Sequence[Use]) -> int:
    """How often the very same thing is done with the variable: the calls of its layer."""
    return _per_run(uses, lambda some: _commonest(some, lambda use: _manner(graph, use)))


def computations(graph: Graph, uses: Sequence[Use], *, is_state: bool) -> int:
    """Repeats, and also unlike applications: in other layers, or by a second product in one layer."""

    def in_layer(some: Sequence[Use]) -> int:
        applied = [use for use in some if ops.is_layer_op(graph.ops[use.node])]
        alike = _commonest(some, lambda use: _manner(graph, use))
        return max(alike, _commonest(applied, lambda use: use.part))

    def in_all(some: Sequence[Use]) -> int:
        by_layer: dict[int, list[Use]] = defaultdict(list)
        for use in some:
            by_layer[use.layer].append(use)
        return sum(map(in_layer, by_layer.values()))

    # One call reads and writes its state in ops of many scopes.
    return _per_run(uses, in_layer if is_state else in_all)


def _manner(graph: Graph, use: Use) -> Hashable:
    op = graph.ops[use.node]
    if op != "MatMul":
        return op, use.way, use.part
    attrs = graph.definition(use.node).attr
    return op, use.way, use.part, "transpose_b" in attrs and attrs["transpose_b"].b


def _commonest(uses: Sequence[Use], key: Callable[[Use], Hashable]) -> int:
    return len(uses) if len(uses) < 2 else max(Counter(map(key, uses)).values())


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
