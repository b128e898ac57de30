"""Judge a claim that some scopes share their weights, or share none."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.variables import Variable
from tb_varhide.errors import VarhideError
from tb_varhide.model.names import is_within, split_suffix
from tb_varhide.passes import run_passes
from tb_varhide.passes.options import Options
from tb_varhide.report.contents import require_whole
from tb_varhide.wording import counted, listed, near_matches

Claim = Literal["shared", "separate"]

_MOST_NAMED = 20


@dataclass(frozen=True)
class Verdict:
    holds: bool
    lines: list[str]


def judge_claim(analysis: Analysis, claim: Claim, names: Sequence[str]) -> Verdict:
    """Raises VarhideError when the graph cannot tell."""
    require_whole(analysis)
    if len(set(names)) < len(names) or len(names) < (1 if claim == "shared" else 2):
        raise VarhideError(f"a claim of being {claim} needs different scopes to compare")
    used = {name: _variables(analysis, name) for name in names}
    noun = "layer" if analysis.model.kind == "layers" else "variable"
    if claim == "shared":
        used = {name: analysis.weights_among(variables) for name, variables in used.items()}
    users: dict[Variable, list[str]] = defaultdict(list)
    for name, variables in used.items():
        for variable in sorted(variables, key=lambda variable: variable.nodes[0]):
            users[variable].append(name)

    if claim == "separate":
        faults = [f"{v.name} is used by {listed(some)}" for v, some in users.items() if len(some) > 1]
        success, failure = f"{listed(names)} share no {noun}", f"{listed(names)} are not separate"
    elif len(names) == 1:
        faults = [f"{v.name} is used only once" for v in users if not analysis.usage[v].shared]
        success, failure = f"{names[0]} reuses its {counted(len(users), noun)}", f"{names[0]} is not shared"
    else:
        faults = [
            f"{v.name} is used only by {listed(some)}" for v, some in users.items() if len(some) < len(names)
        ]
        success = f"{listed(names)} share {counted(len(users), noun)}"
        failure = f"{listed(names)} do not share all their weights"
    if len(faults) > _MOST_NAMED:
        faults[_MOST_NAMED:] = [f"and {len(faults) - _MOST_NAMED:,} more"]
    return Verdict(not faults, [failure + ":", *(f"  {fault}" for fault in faults)] if faults else [success])


def _variables(analysis: Analysis, name: str) -> frozenset[Variable]:
    """What a scope uses or else owns. It may be named as in the graph, as the tab folds it, or by its end."""
    scopes, path = analysis.scopes, name.strip("/")
    owned = [v for v, usage in analysis.usage.items() if usage.forward and path and is_within(v.name, path)]
    scope = scopes.index.get(path)
    if not scope and not owned:
        scope = _scope_by_other_name(analysis, path)
    if variables := analysis.used_in.get(scope or 0) or owned:
        return frozenset(variables)
    raise VarhideError(f"cannot tell: {name!r} uses no variables")


def _scope_by_other_name(analysis: Analysis, path: str) -> int:
    paths = analysis.scopes.paths
    for names in _namings(analysis):
        found = [scope for scope in analysis.used_in if ("/" + names[scope]).endswith("/" + path)]
        if len(found) == 1:
            return found[0]
        if found:
            raise VarhideError(f"cannot tell: {path!r} could be {listed([repr(names[s]) for s in found])}")
    known = sorted((paths[scope] for scope in analysis.used_in), key=len)
    hint = near_matches(path, known)
    if (base := split_suffix(path)[0]) != path and any(("/" + name).endswith("/" + base) for name in known):
        hint += f" (if all calls of {base!r} are in one scope, claim that it alone is shared)"
    raise VarhideError(f"cannot tell: the graph has no scope {path!r}{hint}")


def _namings(analysis: Analysis) -> Iterator[list[str]]:
    """The scopes' paths in the graph, and then folded, which costs a run of the passes."""
    yield analysis.scopes.paths
    yield run_passes(analysis, Options(fold="always", inline=True)).scope_paths
