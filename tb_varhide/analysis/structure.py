"""The model as a tree of modules: who owns each variable, who calls it, and who borrows it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import filterfalse

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.calls import Calls
from tb_varhide.analysis.counting import manner, repeats
from tb_varhide.analysis.uses import Use
from tb_varhide.analysis.variables import Variable
from tb_varhide.model.names import is_within, leaf, parent, stem
from tb_varhide.model.scopes import ROOT

_SHARD = re.compile(r"(.+)/part_[0-9]+", re.DOTALL)


@dataclass(eq=False)
class Owner:
    """A module: a scope that owns variables, holds such scopes, or is called more than once."""

    path: str
    own: list[Variable] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # its own and its inner modules'
    children: list[Owner] = field(default_factory=list)
    sites: Counter[int] = field(default_factory=Counter)  # scope -> calls

    @property
    def calls(self) -> int:
        return sum(self.sites.values()) or min((child.calls for child in self.children), default=0)

    def with_inner(self) -> Iterator[Owner]:
        """In reading order."""
        yield self
        for child in self.children:
            yield from child.with_inner()


class Structure:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.calls = Calls(analysis)
        self.root = Owner("")
        self.owners = {"": self.root}
        self.owner_of: dict[Variable, Owner] = {}
        self.borrowed: dict[Variable, list[Use]] = defaultdict(list)

        of_model = [v for v, usage in analysis.usage.items() if usage.kind in ("weight", "state")]
        for variable in sorted(of_model, key=self._first_use):
            owner = self.owner_of[variable] = self._owner(self._home(variable))
            owner.own.append(variable)
            for outer in self.around(owner):
                outer.variables.append(variable)
        for module in analysis.modules:
            # A module that owns nothing is worth a line if it holds several others together.
            inner = {self.owner_of.get(variable) for variable in analysis.used_in[module.calls[0]]}
            if len(module.calls) > 1 and len(inner) > 1 and self.calls.is_layer(module.calls[0]):
                owner = self._owner(self.calls.module_path(module.calls[0]))
                owner.variables = owner.variables or analysis.used_in[module.calls[0]]
        for scope in sorted(filter(self.calls.is_layer, analysis.used_in)):
            if called := self.owners.get(self.calls.module_path(scope)):
                called.sites[scope] = self.calls.entries(scope)
        for owner in self.owners.values():
            self._sort_out_foreign_uses(owner)

    def around(self, owner: Owner) -> list[Owner]:
        """The owner and the modules that hold it, innermost first."""
        return [self.owners[path] for path in _outwards(owner.path)]

    def variables_for(self, key: str) -> list[Variable]:
        """The variables behind a key that `key_of` made; none if it is unknown."""
        kind, _, name = key.partition(":")
        if kind == "M":
            return self.owners[name].variables if name in self.owners else []
        return [variable for variable in self.analysis.usage if self.key_of(variable) == key]

    def key_of(self, part: Owner | Variable) -> str:
        if isinstance(part, Owner):
            return "M:" + part.path
        return "V:" + (self.shard_of(part) or self.analysis.graph.names[part.nodes[0]])

    def shard_of(self, variable: Variable) -> str | None:
        match = _SHARD.fullmatch(variable.name)
        return variable.facts.shard_of or (match[1] if match else None)

    def _first_use(self, variable: Variable) -> int:
        forward = self.analysis.usage[variable].forward
        return forward[0].tap if forward else len(self.analysis.graph) + variable.nodes[0]

    def _home(self, variable: Variable) -> str:
        analysis = self.analysis
        users = [self.calls.module_path(use.layer) for use in analysis.usage[variable].forward]
        declared = parent(self.shard_of(variable) or variable.name)
        if not (variable.is_handle or variable.is_layer or analysis.expansion.only_wraps):
            if declared or len(set(users)) != 1:
                scope = analysis.scopes.index.get(declared)
                return self.calls.module_path(scope) if scope in self.calls.numbered else declared
        elif variable.facts.name:  # a borrower may run first, but the real name tells the owner
            users = [path for path in users if leaf(path) == leaf(declared)] or users
        return users[0] if users else declared if variable.facts.name else ""

    def _owner(self, path: str) -> Owner:
        for outer in reversed(_outwards(path)):
            if outer not in self.owners:
                self.owners[outer] = Owner(outer)
                self.owners[parent(outer)].children.append(self.owners[outer])
        return self.owners[path]

    def _sort_out_foreign_uses(self, owner: Owner) -> None:
        """A layer elsewhere that uses the owner's variables is a call of it, or else a borrower."""
        analysis, calls = self.analysis, self.calls
        weights = analysis.weights_among(v for v in owner.own if analysis.usage[v].forward)
        layers = dict.fromkeys(use.layer for v in owner.own for use in analysis.usage[v].forward)
        inside = [layer for layer in layers if owner.path and is_within(calls.module_path(layer), owner.path)]
        foreign = list(filterfalse(set(inside).__contains__, layers))
        called = {layer for layer in foreign if self._is_call(owner, layer, weights, inside[:1])}
        for layer in foreign:
            uses = {v: some for v, some in calls.uses_in[layer].items() if self.owner_of.get(v) is owner}
            if layer in called or not (inside or called):
                counted = weights.intersection(uses) or uses
                owner.sites[layer] = min(repeats(analysis.graph, uses[variable]) for variable in counted)
            else:
                for variable, some in uses.items():
                    self.borrowed[variable] += some

    def _is_call(self, owner: Owner, layer: int, weights: frozenset[Variable], at_home: list[int]) -> bool:
        calls, graph = self.calls, self.analysis.graph
        path = calls.module_path(layer)
        if not owner.path or (layer != ROOT and not at_home and is_within(owner.path, path)):
            return True
        if calls.weights_in(layer) != weights:
            return False
        if not at_home:
            return stem(leaf(owner.path)) in map(stem, path.split("/"))
        here, there = calls.uses_in[layer], calls.uses_in[at_home[0]]
        same_work = all(
            v in there and manner(graph, here[v][0]) == manner(graph, there[v][0]) for v in weights
        )
        return same_work or leaf(path) == leaf(owner.path)


def _outwards(path: str) -> list[str]:
    paths = [path]
    while paths[-1]:
        paths.append(parent(paths[-1]))
    return paths
