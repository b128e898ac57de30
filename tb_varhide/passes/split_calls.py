"""Give each of the calls that share one scope a scope of its own.

    m/MatMul, m/MatMul_1  ->  m/call_1/MatMul, m/call_2/MatMul_1

Where one box around the calls would draw a loop that the model does not have, they stand apart:

    G -> F -> G           ->  G_call_1 -> F -> G_call_2
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from tb_varhide.analysis.split_calls import JOINTS, Split
from tb_varhide.analysis.split_calls import split_calls as find_splits
from tb_varhide.model.boxes import SiblingArrows, is_acyclic_when_merged
from tb_varhide.model.graph import members
from tb_varhide.model.names import outwards
from tb_varhide.model.scopes import Scopes
from tb_varhide.passes.draft import Draft

_INSIDE, _APART = JOINTS


def split_calls(draft: Draft) -> None:
    if not draft.options.split_calls:
        return
    analysis, size = draft.analysis, len(draft.graph)
    found = find_splits(analysis)
    splits = {scope: split for scope, split in found.items() if min(split) < size}
    if not splits:
        return
    taken = {path for name in draft.names if "call_" in name for path in outwards(name)}

    def call_paths(scope: int, joint: str) -> list[str]:
        return [f"{draft.scope_paths[scope]}{joint}{n + 1}" for n in range(max(splits[scope].values()) + 1)]

    splits = {
        s: splits[s] for s in splits if taken.isdisjoint(call_paths(s, _INSIDE) + call_paths(s, _APART))
    }
    apart = {scope: call_paths(scope, _APART) for scope in splits}
    looping = _looping(draft, _renamed(draft, splits, apart), apart)
    draft.split = {
        scope: apart[scope] if scope in looping else call_paths(scope, _INSIDE) for scope in splits
    }
    draft.names = _renamed(draft, splits, draft.split)


def _renamed(draft: Draft, splits: Mapping[int, Split], paths: Mapping[int, list[str]]) -> list[str]:
    names = list(draft.names)
    for scope, split in splits.items():
        path = draft.scope_paths[scope]
        for node, call in split.items():
            if node < len(names) and (names[node] + "/").startswith(path + "/"):
                names[node] = paths[scope][call] + names[node][len(path) :]
    return names


def _looping(draft: Draft, names: list[str], calls: Mapping[int, list[str]]) -> set[int]:
    graph = draft.graph
    in_model = draft.analysis.in_model[: len(graph)]
    scopes = Scopes([names[n] for n in members(in_model)], [p for paths in calls.values() for p in paths])
    slots = np.cumsum(in_model) - 1
    edges = graph.is_data & in_model[graph.sources] & in_model[graph.targets]
    arrows = SiblingArrows(scopes, slots[graph.sources[edges]], slots[graph.targets[edges]])
    by_parent: dict[int, list[int]] = defaultdict(list)
    for scope, paths in calls.items():
        by_parent[scopes.parents[scopes.index[paths[0]]]].append(scope)
    looping: set[int] = set()
    for parent, siblings in by_parent.items():
        within = arrows.within(parent)
        groups = [[scopes.index[path] for path in calls[scope]] for scope in siblings]
        if not is_acyclic_when_merged(within, groups):
            from tb_varhide.model.loops import false_loops  # networkx takes a tenth of a second to import

            looping.update(siblings[number] for number in false_loops(within, groups))
    return looping
