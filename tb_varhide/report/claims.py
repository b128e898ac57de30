"""Judge a claim that some scopes share all their weights, some, or none. The answer may be "cannot tell"."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

from tb_varhide.analysis.counting import computations
from tb_varhide.analysis.structure import Structure
from tb_varhide.errors import VarhideError
from tb_varhide.model.modules import Holding, name_of
from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.variables import Variable
from tb_varhide.report.contents import require_whole
from tb_varhide.report.meanings import Meaning, Meanings
from tb_varhide.report.phrases import blind_spot_text
from tb_varhide.wording import counted, listed

Claim = Literal["shared", "separate", "overlap"]
Named = Mapping[str, Meaning]

_MOST_NAMED = 20


@dataclass(frozen=True)
class Verdict:
    holds: bool
    lines: list[str]


def judge_claim(structure: Structure, claim: Claim, names: Sequence[str]) -> Verdict:
    """Raises VarhideError when the graph cannot tell."""
    require_whole(structure.analysis)
    if len(set(names)) < len(names) or len(names) < (1 if claim == "shared" else 2):
        raise VarhideError(f"a claim such as {claim!r} needs different scopes to compare")
    meanings = Meanings(structure)
    shown = [name[2:] if name[:2] in ("M:", "V:") else name for name in names]
    named = dict(zip(shown if len(set(shown)) == len(names) else names, map(meanings.of, names), strict=True))
    doubts = structure.blind_spots.within(path for meaning in named.values() for path in meaning.paths)
    if claim == "shared":
        judge = _shared if len(named) > 1 else _reused
        return judge(structure, named, doubts)
    return (_separate if claim == "separate" else _overlap)(structure, named, doubts)


def _separate(structure: Structure, named: Named, doubts: list[BlindSpot]) -> Verdict:
    users = _users({name: list(meaning.uses) for name, meaning in named.items()})
    faults = [f"{name_of(held)} is used by {listed(some)}" for held, some in users.items() if len(some) > 1]
    faults += _in_one_memory(users)
    require_sight([] if faults else doubts)
    names = listed(list(named))
    return verdict_of(faults, f"{names} share no {_noun(list(users))}", f"{names} are not separate")


def _overlap(structure: Structure, named: Named, doubts: list[BlindSpot]) -> Verdict:
    users = _users({name: _weights(structure, meaning) for name, meaning in named.items()})
    common, names = [held for held, some in users.items() if len(some) == len(named)], listed(list(named))
    if not common:
        require_sight(doubts)
        return Verdict(False, [f"{names} have no weight in common"])
    _require_two_calls(structure, named, common)
    return Verdict(True, [f"{names} have {listed(list(map(name_of, common)))} in common"])


def _shared(structure: Structure, named: Named, doubts: list[BlindSpot]) -> Verdict:
    users = _users({name: _weights(structure, meaning) for name, meaning in named.items()})
    faults = [
        f"{name_of(h)} is used only by {listed(some)}" for h, some in users.items() if len(some) < len(named)
    ]
    if faults:
        faults += _in_one_memory(users)
    else:
        _require_two_calls(structure, named, list(users))
    # Calls of one stated module hold the same, whatever that is.
    modules = {
        frozenset(map(structure.analysis.program.calls.get, meaning.sites)) for meaning in named.values()
    }
    is_evident = (len(modules) == 1 and all(*modules)) or not structure.analysis.model.has_flow
    require_sight([] if not faults and is_evident else doubts)
    names = listed(list(named))
    success = f"{names} share {counted(len(users), _noun(list(users)))}"
    return verdict_of(faults, success, f"{names} do not share all their weights")


def _reused(structure: Structure, named: Named, doubts: list[BlindSpot]) -> Verdict:
    ((name, meaning),) = named.items()
    weights = _weights(structure, meaning)
    once = [weight for weight in weights if not structure.is_shared(weight)]
    calls = set(map(structure.analysis.program.calls.get, meaning.sites))
    if once or not (len(meaning.sites) > 1 and len(calls) == 1 and all(calls)):
        takers = (s for v in once if isinstance(v, Variable) for s in structure.blind_spots.taking(v))
        anywhere = (spot for spot in structure.blind_spots.all if once and spot.may_use_any_weight)
        require_sight([*doubts, *takers, *anywhere])
    faults = [f"{name_of(w)} is {'used only once' if meaning.uses[w] else 'never used'}" for w in once]
    return verdict_of(
        faults, f"{name} reuses its {counted(len(weights), _noun(weights))}", f"{name} is not shared"
    )


def _weights(structure: Structure, meaning: Meaning) -> list[Holding]:
    return list(filter(structure.analysis.weights_among(meaning.uses).__contains__, meaning.uses))


def _users(holdings: Mapping[str, list[Holding]]) -> dict[Holding, list[str]]:
    users: dict[Holding, list[str]] = defaultdict(list)
    for name, some in holdings.items():
        for holding in some:
            users[holding].append(name)
    return users


def _in_one_memory(users: Mapping[Holding, list[str]]) -> list[str]:
    """Two such parameters are neither shared, since each has its own gradient, nor separate."""
    by_name = {name_of(holding): some for holding, some in users.items()}
    return [
        f"{held.name} lies in the memory of {other}, but is a parameter of its own"
        for held, some in users.items()
        if isinstance(held, Variable) and (other := held.facts.memory_of) and by_name.get(other, some) != some
    ]


def _require_two_calls(structure: Structure, named: Named, weights: list[Holding]) -> None:
    """A call shares nothing with itself, under whichever names."""
    program = structure.analysis.program
    for (name, first), (other, second) in combinations(named.items(), 2):
        together = ([replace(use, branches=()) for use in first.uses[w] | second.uses[w]] for w in weights)
        if first.label == second.label or all(0 < computations(program, uses) < 2 for uses in together):
            what = first.label if first.label == second.label else "one and the same call"
            raise VarhideError(f"cannot tell: {name!r} and {other!r} both name {what}")


def require_sight(doubts: list[BlindSpot]) -> None:
    if doubts:
        raise VarhideError(f"cannot tell: that depends on {blind_spot_text(doubts[0])}")


def _noun(holdings: list[Holding]) -> str:
    return "variable" if all(isinstance(holding, Variable) for holding in holdings) else "layer"


def verdict_of(faults: list[str], success: str, failure: str) -> Verdict:
    if len(faults) > _MOST_NAMED:
        faults[_MOST_NAMED:] = [f"and {len(faults) - _MOST_NAMED:,} more"]
    return Verdict(not faults, [failure + ":", *(f"  {fault}" for fault in faults)] if faults else [success])
