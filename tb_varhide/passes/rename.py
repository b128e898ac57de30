"""Give nodes the names that the chosen folds and the variables' new places call for.

    m/w, m_1/MatMul              ->  m/w, m/MatMul
    m/w, m_1/MatMul, m_2/MatMul  ->  m/w, m/call_1/MatMul, m/call_2/MatMul
    gradients/m_2/MatMul_grad    ->  gradients/m/call_2/MatMul_grad

A module's variables keep their names, since checkpoints know them by those.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tb_varhide.analysis.uses import Role
from tb_varhide.model.graph import Flags, members
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.names import FreshNames, join, leaf
from tb_varhide.model.scopes import ROOT, Scopes
from tb_varhide.passes.draft import Draft


class _Target(NamedTuple):
    """Where a call goes: to `inner` within the scope `parent`."""

    parent: int
    inner: str  # "m" or "m/call_2"
    is_home: bool


def rename(draft: Draft) -> None:
    if not (draft.folded or draft.moved_variables):
        return
    graph, scopes = draft.graph, draft.analysis.scopes
    targets = {
        call: _Target(
            scopes.parents[module.home],
            scopes.leaves[module.home] + (f"/call_{number}" if len(module.calls) > 1 else ""),
            is_home=call == module.home,
        )
        for module in draft.folded
        for number, call in enumerate(module.calls, 1)
    }
    targets |= {s: targets[f.calls[0]]._replace(is_home=False) for f in draft.folded for s in f.reentries}
    targets |= dict(_mirrored_targets(draft, targets))
    moving, resting = _new_paths(scopes, targets)
    draft.scope_paths = moving
    draft.folded = {m: join(moving[scopes.parents[m.home]], scopes.leaves[m.home]) for m in draft.folded}

    paths = scopes.paths
    places = zip(draft.names, scopes.of_node, _at_rest(draft).tolist(), strict=False)
    wanted = [
        name.replace(paths[scope], (resting if stays else moving)[scope], 1) for name, scope, stays in places
    ]
    for node, scope in draft.moved_variables.items():
        known = draft.analysis.model.variables.get(graph.names[node])
        wanted[node] = join(moving[scope], leaf(known.name if known and known.name else draft.names[node]))

    dangling = {parse_input(text, ())[0] for text in graph.missing.values()}
    before, draft.names = draft.names, wanted
    if len(dangling.union(wanted)) < len(dangling) + len(wanted):
        moved = [node for node, name in enumerate(before) if name != wanted[node]]
        fresh = FreshNames([*dangling, *(name for node, name in enumerate(before) if name == wanted[node])])
        for node, name in zip(moved, fresh.claim_all([wanted[node] for node in moved]), strict=True):
            wanted[node] = name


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


def _new_paths(scopes: Scopes, targets: dict[int, _Target]) -> tuple[list[str], list[str]]:
    """Each scope's new path: for the nodes that go with a call, and for those that stay with the module."""
    moving, resting = list(scopes.paths), list(scopes.paths)
    # A fold that the user names can lead into a scope that comes later, whose path must be known first.
    leaves_parent = scopes.under(s for s, target in targets.items() if target.parent != scopes.parents[s])
    paths, parents = scopes.paths, scopes.parents
    for scope in members(scopes.under(targets) & ~leaves_parent) + members(leaves_parent):
        parent = parents[scope]
        tail = paths[scope][len(paths[parent]) :]
        moving[scope] = moving[parent] + tail
        resting[scope] = moving[scope] if resting[parent] is moving[parent] else resting[parent] + tail
        if target := targets.get(scope):
            moving[scope] = join(moving[target.parent], target.inner)
            if not target.is_home:
                resting[scope] = moving[scope]
    return moving, resting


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
