"""Give each of the calls that share one scope a scope of its own.

    m/MatMul, m/MatMul_1  ->  m/call_1/MatMul, m/call_2/MatMul_1

Where one box around the calls would draw a loop that the model does not have, they stand apart:

    G -> F -> G           ->  G_call_1 -> F -> G_call_2
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping

from tb_varhide.analysis.split_calls import JOINTS, Split
from tb_varhide.analysis.split_calls import split_calls as find_splits
from tb_varhide.model.boxes import SiblingArrows, is_acyclic_when_merged
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.tree import BoxTree


def split_calls(draft: Draft) -> None:
    if not draft.options.split_calls:
        return
    found = find_splits(draft.analysis)
    splits = {
        s: split for s, split in found.items() if min(split) < len(draft.graph) and _is_free(draft, s, split)
    }
    if not splits:
        return
    looping = _looping(draft, *_split_tree(draft, splits, apart=splits))
    draft.tree, draft.split = _split_tree(draft, splits, apart=looping)


def _is_free(draft: Draft, scope: int, split: Split) -> bool:
    """Whether the calls' names are still to be had."""
    tree, whole = draft.tree, int(draft.tree.of_scope[scope])
    for number in range(1, max(split.values()) + 2):
        if any(tree.find(*_call_place(tree, whole, number, apart)) for apart in (False, True)):
            return False
        if any(
            f"{draft.analysis.scopes.paths[scope]}{joint}{number}" in draft.graph.index for joint in JOINTS
        ):
            return False
    return True


def _call_place(tree: BoxTree, whole: int, number: int, apart: bool) -> tuple[int, str]:
    """The parent and the leaf of a call's box."""
    return (
        (tree.parents[whole], f"{tree.leaves[whole]}_call_{number}") if apart else (whole, f"call_{number}")
    )


def _split_tree(
    draft: Draft, splits: Mapping[int, Split], apart: Container[int]
) -> tuple[BoxTree, dict[int, list[int]]]:
    """The tree with a box for each call, and those boxes by scope."""
    tree, calls = draft.tree.copy(), dict[int, list[int]]()
    for scope, split in splits.items():
        whole, calls[scope] = int(tree.of_scope[scope]), []
        for number in range(1, max(split.values()) + 2):
            call = tree.child(*_call_place(tree, whole, number, scope in apart))
            tree.add_share(call, (scope,), number)
            calls[scope].append(call)
        copies = [{whole: call} for call in calls[scope]]
        for node, call in split.items():
            if node < len(draft.graph) and draft.tree.contains(whole, box := draft.tree.of_node[node]):
                tree.node_scopes[node] = _copy_of(draft.tree, tree, box, copies[call], call + 1)
    return tree, calls


def _copy_of(before: BoxTree, tree: BoxTree, box: int, copies: dict[int, int], number: int) -> int:
    """The box's like within one call. The limit on depth bounds the recursion."""
    if box not in copies:
        copies[box] = tree.child(_copy_of(before, tree, tree.parents[box], copies, number), tree.leaves[box])
        tree.add_share(copies[box], before.origin(box).scopes, number)
    return copies[box]


def _looping(draft: Draft, tree: BoxTree, calls: Mapping[int, list[int]]) -> set[int]:
    """In `tree` the calls stand apart. Gives the scopes for which one box around them would close a loop."""
    graph, in_model = draft.graph, draft.analysis.in_model
    edges = graph.is_data & in_model[graph.sources] & in_model[graph.targets] & (graph.sources >= 0)
    arrows = SiblingArrows(tree, graph.sources[edges], graph.targets[edges])
    by_parent: dict[int, list[int]] = defaultdict(list)
    for scope, boxes in calls.items():
        by_parent[tree.parents[boxes[0]]].append(scope)
    looping: set[int] = set()
    for parent, siblings in by_parent.items():
        within = arrows.within(parent)
        groups = [calls[scope] for scope in siblings]
        if not is_acyclic_when_merged(within, groups):
            from tb_varhide.model.loops import false_loops  # networkx takes a tenth of a second to import

            looping.update(siblings[number] for number in false_loops(within, groups))
    return looping
