"""Choose the modules to fold: those that the variables prove, and those that the user names.

By default a fold is skipped if it would draw a loop that the model does not have:

    G -> F -> G_1    would become    G <-> F
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from tb_varhide.errors import VarhideError
from tb_varhide.model.boxes import SiblingArrows, is_acyclic_when_merged
from tb_varhide.model.modules import Family
from tb_varhide.passes.draft import Draft
from tb_varhide.wording import near_matches


def choose_folds(draft: Draft) -> None:
    analysis, options = draft.analysis, draft.options
    proven = analysis.families if options.fold != "never" else []
    if not draft.inlined and analysis.expansion.calls:
        drawn = analysis.scopes.count(np.arange(len(analysis.graph)) < len(draft.graph))
        proven = [module for module in proven if all(drawn[call] for call in module.calls)]
    proven, forced = _with_named_folds(draft, proven)
    if options.fold == "auto":
        draft.skipped = _loops(draft, proven)
    draft.folded = [module for module in dict.fromkeys(proven + forced) if module not in draft.skipped]


def _with_named_folds(draft: Draft, proven: list[Family]) -> tuple[list[Family], list[Family]]:
    scopes = draft.analysis.scopes

    def scope_named(path: str) -> int:
        if not scopes.index.get(path.strip("/")):
            raise VarhideError(
                f"cannot fold: the graph has no scope {path!r}{near_matches(path, scopes.paths)}"
            )
        return scopes.index[path.strip("/")]

    if not draft.options.fold_scopes:
        return proven, []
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
    computes = scopes.count(analysis.computes)
    calls = {home: [home] if computes[home] or home in analysis.used_in else [] for home in home_of.values()}
    untouched = []
    for module in proven:
        rest = [call for call in module.calls if call not in home_of and call not in calls]
        if not {*home_of, *calls}.isdisjoint(module.reentries) and module.home not in calls:
            continue
        if module.home in calls:
            calls[module.home] += rest
        elif module.home in home_of:
            calls[home_of[module.home]] += rest
        elif rest and rest != [module.home]:
            untouched.append(module if len(rest) == len(module.calls) else Family(module.home, tuple(rest)))
    for call, home in home_of.items():
        calls[home].append(call)
    return untouched, [Family(home, tuple(sorted(some))) for home, some in calls.items()]


def _loops(draft: Draft, modules: list[Family]) -> dict[Family, str]:
    analysis = draft.analysis
    graph, scopes = analysis.graph, analysis.scopes
    by_parent: dict[int, list[Family]] = defaultdict(list)
    for module in modules:
        if len(module.calls) > 1 or module.reentries:
            by_parent[scopes.parents[module.home]].append(module)
    if not by_parent:
        return {}
    edges = graph.is_data & analysis.in_model[graph.sources] & analysis.in_model[graph.targets]
    arrows = SiblingArrows(scopes, graph.sources[edges], graph.targets[edges])
    reasons = {}
    for parent, siblings in by_parent.items():
        within, groups = arrows.within(parent), [module.calls + module.reentries for module in siblings]
        if is_acyclic_when_merged(within, groups):
            continue
        from tb_varhide.model.loops import false_loops  # networkx takes a tenth of a second to import

        for number, box in false_loops(within, groups).items():
            name = scopes.paths[box] if box < len(scopes) else graph.names[box - len(scopes)]
            reasons[siblings[number]] = f"it would draw a loop through {name}"
    return reasons
