"""Like scopes that have some weights in common, but not all: one variable escaped the reuse."""

from __future__ import annotations

from collections.abc import Iterator

import networkx as nx

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import is_within
from tb_varhide.report.findings.finding import MOST_EVIDENCE, Finding, like_siblings, sorted_names
from tb_varhide.wording import listed


def partial_sharing(structure: Structure) -> Iterator[Finding]:
    paths = structure.analysis.scopes.paths
    for weights in like_siblings(structure):
        links = nx.Graph((scope, weight) for scope, own in weights.items() for weight in own)
        for part in nx.connected_components(links):
            group = sorted(scope for scope in part if isinstance(scope, int))
            common = frozenset.intersection(*(weights[scope] for scope in group))
            # What escapes reuse is made within a call. A variable from elsewhere is just its argument.
            if len(group) > 1 and any(
                is_within(structure.owner(weight).path, structure.paths.module(scope))
                for scope in group
                for weight in weights[scope] - common
            ):
                yield _finding({paths[scope]: weights[scope] for scope in group})


def _finding(weights: dict[str, frozenset[Holding]]) -> Finding:
    names, common = list(weights), frozenset.intersection(*weights.values())
    odd = {name: sorted_names(own - common) for name, own in weights.items()}
    template = "only {name} uses {own}" if len(names) == 2 else "only some of them use {own}: {name} does"
    evidence = [template.format(name=name, own=listed(own)) for name, own in odd.items() if own]
    evidence = [f"all use {listed(sorted_names(common))}"] * bool(common) + evidence[:MOST_EVIDENCE]
    variables = sorted({name for own in odd.values() for name in own})
    message = f"{listed(names)} share only part of their weights"
    return Finding("partial_sharing", message, names, variables, evidence)
