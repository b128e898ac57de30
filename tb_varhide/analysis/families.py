"""Which sibling scopes are calls of one module. A suffix only nominates a scope; variables decide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from tb_varhide.analysis.usage import Usage, weights_among
from tb_varhide.model.modules import Family
from tb_varhide.model.names import split_suffix
from tb_varhide.model.program import Program
from tb_varhide.model.recording import ModuleFacts
from tb_varhide.model.scopes import ROOT, Scopes
from tb_varhide.model.variables import Variable

UsedIn = Mapping[int, list[Variable]]


def variables_by_scope(scopes: Scopes, usage: Mapping[Variable, Usage]) -> dict[int, list[Variable]]:
    """The weights and state that each scope's forward ops use, at any depth."""
    used: dict[int, list[Variable]] = defaultdict(list)
    for variable, how in usage.items():
        for use in how.forward if how.is_of_model else ():
            for scope in {scopes.of_node[use.node], scopes.of_node[use.tap]}:
                while scope != ROOT and (not used[scope] or used[scope][-1] is not variable):
                    used[scope].append(variable)
                    scope = scopes.parents[scope]
    return dict(used)


def counted_calls(program: Program, used: UsedIn) -> dict[int, ModuleFacts]:
    """The stated calls that use a variable, or hold a closed layer that may. A dead probe is no call."""
    closed = [scope for scope, module in program.calls.items() if module.closed]
    around = {outer for scope in closed for outer in program.scopes.chain(scope)}
    calls = program.calls.items()
    return {s: module for s, module in calls if (s in used or s in around) and not module.is_optimizer}


def find_families(
    program: Program, usage: Mapping[Variable, Usage], used: UsedIn, calls: Mapping[int, ModuleFacts]
) -> list[Family]:
    stated: dict[tuple[int, str], list[int]] = defaultdict(list)
    for scope, module in calls.items():
        stated[program.scopes.parents[scope], module.path].append(scope)
    in_order = (sorted(some, key=partial(_creation, program.scopes)) for some in stated.values())
    families = [Family(some[0], tuple(some)) for some in in_order if len(some) > 1]
    families += _disjoint(list(_inferred(program, usage, used)))
    return sorted(families, key=lambda family: family.home)


def _creation(scopes: Scopes, scope: int) -> tuple[int, str]:
    return len(scopes.leaves[scope]), scopes.leaves[scope]


def _inferred(program: Program, usage: Mapping[Variable, Usage], used: UsedIn) -> Iterator[Family]:
    scopes, evidence = program.scopes, partial(weights_among, usage=usage)

    def can_be_call(scope: int) -> bool:
        if call := program.expansion.calls.get(program.graph.index.get(scopes.paths[scope], -1)):
            return call.kind == "call"
        return scope not in program.op_scopes and scope not in program.calls

    owned: dict[int, list[Variable]] = defaultdict(list)
    for variable, how in usage.items():
        if how.forward and how.is_of_model and not variable.is_handle:
            for scope in scopes.chain(scopes.of_node[variable.nodes[0]]):
                owned[scope].append(variable)

    nominees: dict[str, dict[frozenset[Variable], list[int]]] = defaultdict(lambda: defaultdict(list))
    for scope in sorted(used, key=partial(_creation, scopes)):
        base, suffix = split_suffix(scopes.paths[scope])
        is_nominated = suffix and (base in scopes.index or base in program.graph.index) and can_be_call(scope)
        # The second call of `dense` may run in the scope that holds the variables of a layer `dense_1`.
        if is_nominated and set(used[scope]).issuperset(owned.get(scope, ())):
            nominees[base][evidence(used[scope])].append(scope)

    for base, by_weights in nominees.items():
        home = scopes.index.get(base, ROOT)
        if home in program.calls:
            home = ROOT
        at_home, declared = evidence(used.get(home, ())), evidence(owned.get(home, ()))
        parts = {weights: some for weights, some in by_weights.items() if weights < declared}
        pieces = [at_home, *(weights for weights, some in parts.items() for _ in some)]
        if parts and sum(map(len, pieces)) == len(frozenset().union(*pieces)) == len(declared):
            # The scope was entered again for other children, so together they are one call.
            first, *rest = [home] * bool(at_home) + [some[0] for some in parts.values()]
            yield Family(home, (first,), tuple(rest))
        for weights, calls in by_weights.items():
            if weights == at_home:
                yield Family(home, (home, *calls))
            elif not at_home and weights == declared:
                yield Family(home, tuple(calls))
            elif len(calls) > 1:
                yield Family(calls[0], tuple(calls))  # another layer had taken the plain name


def _disjoint(families: list[Family]) -> list[Family]:
    """`a_1` can be a call of `a` and the home of `a_1_1` at once. Then all three are one module."""
    reentries = {scope for family in families for scope in family.reentries}
    families = [f for f in families if reentries.isdisjoint((f.home, *f.calls))]
    found = {family.home: family for family in families}
    home_of = {call: f.home for f in found.values() for call in f.calls if call != f.home}
    for home in sorted(found.keys() & home_of.keys(), reverse=True):
        outer = home_of[home]
        while outer not in found:
            outer = home_of[outer]
        extra = tuple(call for call in found.pop(home).calls if call != home)
        found[outer] = Family(outer, found[outer].calls + extra)
    return list(found.values())
