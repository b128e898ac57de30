"""How many computations a variable's uses amount to. One call may touch a variable in several ops."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from tb_varhide.analysis.uses import Use
from tb_varhide.model.names import parent
from tb_varhide.model.program import Program

Count = Callable[[Sequence[Use]], int]
_K = TypeVar("_K")


def computations(program: Program, uses: Sequence[Use]) -> int:
    """Each layer's uses count. Within one layer, those of different slices are one computation.

    So are different elementwise ops in one scope, as when batch norm scales both the data and the mean.
    """

    def in_scope(some: list[Use]) -> int:
        elementwise = [manner(program, use) for use in some if not use.is_product]
        return max(len(some) - len(elementwise), _commonest(elementwise))

    def in_layer(some: list[Use]) -> int:
        return max(
            sum(map(in_scope, grouped(part, lambda use: parent(program.places[use.node])).values()))
            for part in grouped(some, lambda use: use.part).values()
        )

    def total(some: Sequence[Use]) -> int:
        layers = grouped(some, lambda use: use.layer).values()
        return sum(1 if len(inside) == 1 else in_layer(inside) for inside in layers)

    return per_run(uses, total)


def repeats(program: Program, uses: Sequence[Use]) -> int:
    """How often the same thing is done with the variable: the calls of its layer."""

    def alike(some: Sequence[Use]) -> int:
        # Calls in training and in inference mode take the variable alike, and go on differently.
        taps = {use.tap: use.part for use in some}
        taken = [(program.graph.ops[tap], program.settings(tap), part) for tap, part in taps.items()]
        return max(_commonest(manner(program, use) for use in some), _commonest(taken))

    return len(uses) if len(uses) < 2 else min(per_run(uses, alike), computations(program, uses))


def manner(program: Program, use: Use) -> Hashable:
    """Equal for two uses that do the same with a variable."""
    return program.graph.ops[use.node], program.settings(use.node), use.route, use.part


def grouped(uses: Iterable[Use], key: Callable[[Use], _K]) -> dict[_K, list[Use]]:
    groups: dict[_K, list[Use]] = defaultdict(list)
    for use in uses:
        groups[key(use)].append(use)
    return groups


def per_run(uses: Sequence[Use], count: Count) -> int:
    """The count over the uses that happen together: of a conditional's branches only the busiest."""
    return count(_one_run(uses, count, 0))


def _one_run(uses: Sequence[Use], count: Count, depth: int) -> list[Use]:
    running = [use for use in uses if len(use.branches) <= depth]
    inside = (use for use in uses if len(use.branches) > depth)
    for choice in grouped(inside, lambda use: use.branches[depth][0]).values():
        ways = grouped(choice, lambda use: use.branches[depth][1]).values()
        running += max((_one_run(some, count, depth + 1) for some in ways), key=count)
    return running


def _commonest(keys: Iterable[Hashable]) -> int:
    return max(Counter(keys).values(), default=0)
