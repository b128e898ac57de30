"""What a finding says, and what several kinds of finding need."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Holding, Module, name_of
from tb_varhide.model.names import stem
from tb_varhide.model.variables import Variable

MOST_EVIDENCE = 6


@dataclass(frozen=True)
class Finding:
    kind: str  # the name of its file
    message: str
    scopes: list[str]
    variables: list[str]
    evidence: list[str]


def sorted_names(holdings: Iterable[Holding]) -> list[str]:
    return sorted(map(name_of, holdings))


def shapes(holdings: Iterable[Holding]) -> Counter[Hashable]:
    return Counter(h.facts.shape if isinstance(h, Variable) else h.class_name for h in holdings)


def like_siblings(structure: Structure) -> list[dict[int, frozenset[Holding]]]:
    """Siblings with one base name and weights of the same shapes, as running some code again makes them."""
    analysis, scopes = structure.analysis, structure.analysis.scopes
    by_name: dict[tuple[int, str], list[int]] = defaultdict(list)
    for scope in sorted(analysis.holdings):
        # Later calls of a module would only repeat what its first call shows.
        is_first = all(
            structure.paths.numbered.get(outer, (None, 1))[1] == 1 for outer in scopes.chain(scope)
        )
        if is_first and not analysis.layers.is_op_scope(scope):
            by_name[scopes.parents[scope], stem(scopes.leaves[scope])].append(scope)
    groups: dict[Hashable, dict[int, frozenset[Holding]]] = defaultdict(dict)
    for name, some in by_name.items():
        for scope in some if len(some) > 1 else ():
            weights = analysis.weights_among(analysis.holdings[scope])
            groups[name, frozenset(shapes(weights).items())][scope] = weights
    return [group for group in groups.values() if len(group) > 1]


def by_outermost_module(
    structure: Structure, variables: Iterable[Variable], is_other: Callable[[Variable], object]
) -> dict[Module, list[Variable]]:
    """Each variable under the outermost module around it in which no variable `is_other`."""
    variables = list(variables)
    others = {structure.owner_of[v] for v in structure.owner_of if is_other(v)} if variables else set()
    mixed = {outer for module in others for outer in structure.around(module)}
    groups: dict[Module, list[Variable]] = defaultdict(list)
    for variable in variables:
        around = structure.around(structure.owner_of[variable])
        groups[[around[0], *(outer for outer in around if outer not in mixed)][-1]].append(variable)
    return groups
