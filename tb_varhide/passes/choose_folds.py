"""Choose the modules to fold: those that the variables prove, and those that the user names.

By default a fold is skipped if it would draw a loop that the model does not have:

    G -> F -> G_1    would become    G <-> F
"""

from __future__ import annotations

from collections import defaultdict

import networkx as nx
import numpy as np

from tb_varhide.analysis.modules import Module
from tb_varhide.errors import VarhideError
from tb_varhide.graph.core import walk
from tb_varhide.graph.scopes import ROOT
from tb_varhide.passes.draft import Draft
from tb_varhide.wording import near_matches


def choose_folds(draft: Draft) -> None:
    analysis, options = draft.analysis, draft.options
    proven = analysis.modules if options.fold != "never" else []
    if not draft.inlined and analysis.expansion.calls:
        drawn = analysis.scopes.count(np.arange(len(analysis.graph)) < len(draft.graph))
        proven = [module for module in proven if all(drawn[call] for call in module.calls)]
    proven, forced = _with_named_folds(draft, proven)
    if options.fold == "auto":
        draft.skipped = _loops(draft, proven)
    draft.folded = {module: "" for module in proven + forced if module not in draft.skipped}


def _with_named_folds(draft: Draft, proven: list[Module]) -> tuple[list[Module], list[Module]]:
    scopes = draft.analysis.scopes

    def scope_named(path: str) -> int:
        if not scopes.index.get(path.strip("/")):
            raise VarhideError(
                f"cannot fold: the graph has no scope {path!r}{near_matches(path, scopes.paths)}"
            )
        return scopes.index[path.strip("/")]

    home_of: dict[int, int] = {}
    for call_path, home_path in draft.options.fold_scopes:
        call, home = scope_named(call_path), scope_named(home_path)
        if scopes.contains(call, home) or scopes.contains(home, call):
            raise VarhideError(f"cannot fold {call_path!r} into {home_path!r}: one holds the other")
        if home_of.setdefault(call, home) != home:
            raise VarhideError(f"cannot fold {call_path!r} into two scopes")
    for home in set(home_of.values()):
        if any(scope in home_of for scope in scopes.chain(home)):
            raise VarhideError(
                f"cannot fold into {scopes.paths[home]!r}: it is itself folded into another scope"
            )

    analysis = draft.analysis
    computes = scopes.count(analysis.flow.active & (analysis.roles == 0)) if home_of else []
    calls = {home: [home] if computes[home] or home in analysis.used_in else [] for home in home_of.values()}
    untouched = []
    for module in proven:
        rest = [call for call in module.calls if call not in home_of and call not in calls]
        if module.home in calls:
            calls[module.home] += rest
        elif module.home in home_of:
            calls[home_of[module.home]] += rest
        elif rest and rest != [module.home]:
            untouched.append(module if len(rest) == len(module.calls) else Module(module.home, tuple(rest)))
    for call, home in home_of.items():
        calls[home].append(call)
    return untouched, [Module(home, tuple(sorted(some))) for home, some in calls.items()]


def _loops(draft: Draft, modules: list[Module]) -> dict[Module, str]:
    scopes = draft.analysis.scopes
    by_parent: dict[int, list[Module]] = defaultdict(list)
    for module in modules:
        if len(module.calls) > 1:
            by_parent[scopes.parents[module.home]].append(module)
    arrows = _arrows_between_siblings(draft, list(by_parent)) if by_parent else {}
    reasons = {}
    for parent, siblings in by_parent.items():
        for module, box in _first_loops(nx.DiGraph(arrows.get(parent, ())), siblings).items():
            name = scopes.paths[box] if box < len(scopes) else draft.analysis.graph.names[box - len(scopes)]
            reasons[module] = f"it would draw a loop through {name}"
    return reasons


def _arrows_between_siblings(draft: Draft, parents: list[int]) -> dict[int, list[tuple[int, int]]]:
    """The model's data flow between the boxes in each of `parents`. Node n is box `len(scopes) + n`."""
    analysis = draft.analysis
    graph, scopes = analysis.graph, analysis.scopes
    forward = (analysis.roles == 0) & ~analysis.flow.is_carrier
    edges = graph.is_data & forward[graph.sources] & forward[graph.targets]
    above = np.concatenate([scopes.parents, scopes.node_scopes])
    depths = np.array(scopes.depths)
    depths = np.concatenate([depths, depths[scopes.node_scopes] + 1])
    tails, heads = graph.sources[edges] + len(scopes), graph.targets[edges] + len(scopes)
    while (apart := above[tails] != above[heads]).any():
        tail_depths, head_depths = depths[tails], depths[heads]
        tails = np.where(apart & (tail_depths >= head_depths), above[tails], tails)
        heads = np.where(apart & (head_depths >= tail_depths), above[heads], heads)
    wanted = np.isin(above[tails], parents) & (tails != heads) & (tails != ROOT)
    arrows = defaultdict(list)
    for code in np.unique(tails[wanted] * len(above) + heads[wanted]).tolist():
        tail, head = divmod(code, len(above))
        arrows[int(above[tail])].append((tail, head))
    return arrows


def _first_loops(boxes: nx.DiGraph[int], modules: list[Module]) -> dict[Module, int]:
    """Fold the modules one by one. Gives those that would close a loop, each with a box on that loop."""
    boxes.add_nodes_from(call for module in modules for call in module.calls)
    # A loop that is there already is one vertex: folding within it shows nothing new.
    acyclic = nx.condensation(boxes)
    vertex_of = acyclic.graph["mapping"]
    vertices = {module: {vertex_of[call] for call in module.calls} for module in modules}
    all_folded = nx.DiGraph(acyclic.edges)
    for some in vertices.values():
        nx.add_cycle(all_folded, sorted(some))
    region_of = {v: i for i, part in enumerate(nx.strongly_connected_components(all_folded)) for v in part}

    merged: dict[int, set[int]] = {}
    loops = {}
    for module, own in vertices.items():
        inside = set().union(*(merged.get(vertex, {vertex}) for vertex in own))
        region = region_of[min(own)]

        def onward(vertex: int, inside: set[int] = inside, region: int = region) -> list[int]:
            tails = inside if vertex < 0 else merged.get(vertex, {vertex})
            return [v for tail in tails for v in acyclic[tail] if v not in inside and region_of[v] == region]

        back = next(
            (v for v in walk(-1, onward) if v >= 0 and _enters(acyclic, merged.get(v, {v}), inside)), None
        )
        if back is None:
            merged.update(dict.fromkeys(inside, inside))
        else:
            loops[module] = min(acyclic.nodes[back]["members"])
    return loops


def _enters(graph: nx.DiGraph[int], tails: set[int], heads: set[int]) -> bool:
    return any(head in heads for tail in tails for head in graph[tail])
