"""Which scopes are calls of one module. A suffix only nominates a scope; its variables decide."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from tb_varhide.analysis.flow import Flow
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.usage import Usage, weights_among
from tb_varhide.analysis.variables import Variable
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.names import split_suffix
from tb_varhide.model.scopes import ROOT, Scopes


@dataclass(frozen=True)
class Module:
    home: int  # the scope that gives it its name: its first call, or the scope of its variables
    calls: tuple[int, ...]  # sibling scopes, in order of creation


def variables_by_scope(scopes: Scopes, usage: Mapping[Variable, Usage]) -> dict[int, list[Variable]]:
    """The variables that each scope's forward ops use, at any depth."""
    used: dict[int, list[Variable]] = defaultdict(list)
    for variable, how in usage.items():
        for use in how.forward:
            for scope in {scopes.of_node[use.node], scopes.of_node[use.tap]}:
                while scope != ROOT and (not used[scope] or used[scope][-1] is not variable):
                    used[scope].append(variable)
                    scope = scopes.parents[scope]
    return dict(used)


def find_modules(
    flow: Flow,
    layers: Layers,
    expansion: Expansion,
    usage: Mapping[Variable, Usage],
    used: Mapping[int, list[Variable]],
) -> list[Module]:
    scopes = flow.scopes

    evidence = partial(weights_among, usage=usage)

    def can_be_call(scope: int) -> bool:
        namesake = flow.graph.index.get(scopes.paths[scope], -1)
        if namesake in expansion.calls:
            return expansion.calls[namesake].kind == "call" and flow.graph.ops[namesake] != "PartitionedCall"
        return not layers.is_op_scope(scope) or any(variable.is_layer for variable in used[scope][:1])

    owned: dict[int, list[Variable]] = defaultdict(list)
    for variable, how in usage.items():
        if how.forward and not (variable.is_handle or variable.is_layer):
            for scope in scopes.chain(scopes.of_node[variable.nodes[0]]):
                owned[scope].append(variable)

    families: dict[tuple[str, frozenset[Variable]], list[tuple[int, int]]] = defaultdict(list)
    for scope, variables in used.items():
        base, suffix = split_suffix(scopes.paths[scope])
        taken = base in scopes.index or base in flow.graph.index
        if suffix and taken and can_be_call(scope):
            families[base, evidence(variables)].append((suffix, scope))

    modules = []
    for (base, weights), family in families.items():
        calls = tuple(scope for _, scope in sorted(family))
        home = scopes.index.get(base, ROOT)
        if home in used and evidence(used[home]) == weights:
            modules.append(Module(home, (home, *calls)))
        elif home not in used and evidence(owned.get(home, ())) == weights:
            modules.append(Module(home, calls))
        elif len(calls) > 1:
            modules.append(Module(calls[0], calls))  # another layer had taken the plain name
    return _disjoint(sorted(modules, key=lambda module: module.home))


def _disjoint(modules: list[Module]) -> list[Module]:
    """`a_1` can be a call of `a` and the home of `a_1_1` at once. Then all three are one module."""
    found = {module.home: module for module in modules}
    home_of = {call: module.home for module in modules for call in module.calls if call != module.home}
    for home in sorted(found.keys() & home_of.keys(), reverse=True):
        outer = home_of[home]
        while outer not in found:
            outer = home_of[outer]
        extra = tuple(call for call in found.pop(home).calls if call != home)
        found[outer] = Module(outer, found[outer].calls + extra)
    return list(found.values())
