"""Move the calls of each chosen module into its box, and the loose variables to their places.

    m/w, m_1/MatMul              ->  m/w, m/MatMul
    m/w, m_1/MatMul, m_2/MatMul  ->  m/w, m/call_1/MatMul, m/call_2/MatMul
    gradients/m_2/MatMul_grad    ->  gradients/m/call_2/MatMul_grad

A module's variables keep their names, since checkpoints know them by those.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tb_varhide.analysis.uses import Role
from tb_varhide.model.graph import Flags, Ints, members
from tb_varhide.model.names import join, leaf
from tb_varhide.model.scopes import ROOT
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.tree import BoxTree


class _Target(NamedTuple):
    """Where a call goes: to the box `module` within the scope `parent`."""

    parent: int
    module: str
    number: int  # of its own box in there; 0 for a module's only call, which has none
    is_home: bool


def fold_calls(draft: Draft) -> None:
    if not (draft.folded or draft.moved_variables):
        return
    analysis, scopes, tree = draft.analysis, draft.analysis.scopes, draft.tree.copy()
    targets = {
        call: _Target(
            scopes.parents[module.home],
            scopes.leaves[module.home],
            number if len(module.calls) > 1 else 0,
            is_home=call == module.home,
        )
        for module in draft.folded
        for number, call in enumerate(module.calls, 1)
    }
    targets |= {s: targets[f.calls[0]]._replace(is_home=False) for f in draft.folded for s in f.reentries}
    if targets:
        targets |= dict(_mirrored_targets(draft, targets))
        resting = _move_scopes(draft, tree, targets)
        for module in draft.folded:
            tree.add_module(module)
        was, stays = draft.tree.node_scopes, _at_rest(draft)[: len(draft.graph)]
        tree.node_scopes = np.where(stays, resting[was], tree.of_scope[was])
    for node, scope in draft.moved_variables.items():
        known = analysis.model.variables.get(draft.graph.names[node])
        name = known.name if known and known.name else analysis.program.places[node]
        tree.place(node, int(tree.of_scope[scope]), leaf(name))
    draft.tree = tree


def _mirrored_targets(draft: Draft, targets: dict[int, _Target]) -> Iterator[tuple[int, _Target]]:
    """Gradient scopes repeat the model's scopes under a root of their own, and follow them."""
    analysis = draft.analysis
    scopes = analysis.scopes
    in_model = scopes.count(analysis.in_model) > 0
    mirrors: dict[int, int] = {}
    on_the_way = {scopes.leaves[scope] for target in targets for scope in scopes.chain(target)}
    for scope in members((scopes.count(analysis.roles == Role.GRADIENT) > 0) & ~in_model):
        if scopes.leaves[scope] not in on_the_way:
            continue
        parent = scopes.parents[scope]
        if parent in mirrors:
            beside = [mirrors[parent]]
        else:
            beside = (
                []
                if in_model[parent] or parent == ROOT
                else [ROOT, *filter(in_model.item, scopes.chain(parent))]
            )
        for around in beside:
            original = scopes.index.get(join(scopes.paths[around], scopes.leaves[scope]))
            if original and in_model[original]:
                mirrors[scope] = original
                if original in targets and targets[original].parent == around:
                    yield scope, targets[original]._replace(parent=parent, is_home=False)
                break


def _move_scopes(draft: Draft, tree: BoxTree, targets: dict[int, _Target]) -> Ints:
    """Sets each scope's box for the nodes that go with a call, and gives it for those that stay.

    A box moves whole if it can. Only where two merge, or some nodes stay, is each scope within looked at.
    """
    scopes = draft.analysis.scopes
    moving, resting = tree.of_scope.tolist(), tree.of_scope.tolist()
    filled: set[int] = set()

    def box_in(parent: int, leaf: str) -> int:
        filled.add(box := tree.child(parent, leaf))
        return box

    # A fold that the user names can lead into a scope that comes later, whose box must be known first.
    leaves_parent = scopes.under(s for s, target in targets.items() if target.parent != scopes.parents[s])
    queue = sorted((bool(leaves_parent[scope]), scope) for scope in targets)
    while queue:
        _, scope = heapq.heappop(queue)
        outer, own, target = scopes.parents[scope], scopes.leaves[scope], targets.get(scope)
        if target is None:
            parent, name, is_parted = moving[outer], own, resting[outer] != moving[outer]
        elif target.number:
            parent, name = box_in(moving[target.parent], target.module), f"call_{target.number}"
            is_parted = target.is_home
        else:
            parent, name, is_parted = moving[target.parent], target.module, target.is_home
        if not (is_parted or scope in filled or tree.find(parent, name)):
            tree.move(scope, parent, name)
            filled.add(scope)
            continue
        moving[scope] = box_in(parent, name)
        resting[scope] = box_in(resting[outer], own) if is_parted else moving[scope]
        for inner in scopes.children[scope]:
            if inner not in targets:
                heapq.heappush(queue, (bool(leaves_parent[inner]), inner))
    tree.of_scope = np.array(moving, np.intp)
    return np.array(resting, np.intp)


def _at_rest(draft: Draft) -> Flags:
    """Variables, with their initializers and slots: they belong to the module, not to its first call."""
    analysis = draft.analysis
    graph, scopes = analysis.graph, analysis.scopes
    own = [node for v in analysis.usage if not v.is_handle for node in v.nodes]
    boxes = filter(None, (scopes.index.get(analysis.program.places[node]) for node in own))
    # A scope can share a variable's name and still compute.
    computing = scopes.count(analysis.computes & analysis.flow.weighted)
    rest: Flags = graph.flags(own) | scopes.nodes_under(box for box in boxes if not computing[box])
    if own:
        rest |= np.isin(analysis.roles, (Role.INITIALIZER, Role.SAVER))
    return rest
