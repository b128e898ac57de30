"""Like scopes that have some weights in common, but not all: one variable escaped the reuse."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import networkx as nx

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import is_within, stem
from tb_varhide.report.findings.finding import MOST_EVIDENCE, Finding, like_siblings, sorted_names
from tb_varhide.wording import listed


def partial_sharing(structure: Structure) -> Iterator[Finding]:
    scopes = structure.analysis.scopes
    for weights in like_siblings(structure):
        # Scopes of different names only borrow from each other.
        links = nx.Graph(
            (scope, (stem(scopes.leaves[scope]), weight)) for scope, own in weights.items() for weight in own
        )
        for part in nx.connected_components(links):
            group = {scope: weights[scope] for scope in sorted(s for s in part if isinstance(s, int))}
            if len(group) > 1 and _are_calls_of_one_module(structure, group):
                yield _finding({scopes.paths[scope]: own for scope, own in group.items()})


def _are_calls_of_one_module(structure: Structure, group: dict[int, frozenset[Holding]]) -> bool:
    """What they share was made within one of them, and so was what they do not.

    A variable from elsewhere is just an argument, as the table of positions that DeBERTa's blocks take.
    """
    users = Counter(weight for own in group.values() for weight in own)
    made = {
        weight
        for scope, own in group.items()
        for weight in own
        if is_within(structure.owner(weight).path, structure.paths.module(scope))
    }
    return any(users[weight] > 1 for weight in made) and any(users[weight] < len(group) for weight in made)


def _finding(weights: dict[str, frozenset[Holding]]) -> Finding:
    names, common = list(weights), frozenset.intersection(*weights.values())
    odd = {name: sorted_names(own - common) for name, own in weights.items()}
    template = "only {name} uses {own}" if len(names) == 2 else "only some of them use {own}: {name} does"
    evidence = [template.format(name=name, own=listed(own)) for name, own in odd.items() if own]
    evidence = [f"all use {listed(sorted_names(common))}"] * bool(common) + evidence[:MOST_EVIDENCE]
    variables = sorted({name for own in odd.values() for name in own})
    message = f"{listed(names)} share only part of their weights"
    return Finding("partial_sharing", message, names, variables, evidence)
