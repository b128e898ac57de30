"""The model as a tree of modules: who owns each variable, and how often each module is called."""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.blind_spots import BlindSpots
from tb_varhide.analysis.calls import Calls
from tb_varhide.analysis.paths import Paths
from tb_varhide.analysis.training import Training
from tb_varhide.analysis.verdicts import Verdicts
from tb_varhide.model.modules import Holding, Module
from tb_varhide.model.names import is_within, leaf, outwards, parent
from tb_varhide.model.variables import Variable


class Structure:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.paths = Paths(analysis)
        self.calls = Calls(analysis, self.paths)
        self.root = Module("")
        self.modules = {"": self.root}
        self.owner_of: dict[Variable, Module] = {}
        self._optimizers: dict[Module, list[str]] = {}
        self._around: dict[Module, list[Module]] = {}
        self._are_alike: dict[Module, bool] = {}
        self._stated = {facts.path: facts for facts in analysis.program.recording.modules}

        for scope in sorted(analysis.stated_calls):
            self._module(analysis.stated_calls[scope].path)
        of_model = [variable for variable, usage in analysis.usage.items() if usage.is_of_model]
        for variable in sorted(of_model, key=self._first_use):
            owner = self.owner_of[variable] = self._module(self._home(variable))
            owner.own.append(variable)
            for outer in self.around(owner):
                outer.variables.append(variable)
        for family in analysis.families:
            # A module that owns nothing is worth a line if it holds several others together.
            first, used = family.calls[0], analysis.used_in.get(family.calls[0], [])
            is_layer = first not in analysis.program.calls and not analysis.layers.is_op_scope(first)
            if len(family.calls) > 1 and is_layer and len({self.owner_of[v] for v in used}) > 1:
                holder = self._module(self.paths.module(first))
                holder.variables = holder.variables or used
        for module in reversed(list(self.root.with_inner())):
            self.calls.count(module)

    @cached_property
    def training(self) -> Training:
        return Training(self.analysis, self.modules, self.owner_of)

    @cached_property
    def verdicts(self) -> Verdicts:
        return Verdicts(self.analysis, self.training, self.blind_spots)

    @cached_property
    def blind_spots(self) -> BlindSpots:
        return BlindSpots(self.analysis, self.paths)

    @cached_property
    def borrowed_by(self) -> dict[str, list[Variable]]:
        """By a layer's path: the variables of other modules that it uses."""
        found: dict[str, list[Variable]] = defaultdict(list)
        for variable, uses in self.calls.borrowed.items():
            for path in {self.paths.module(use.layer) for use in uses}:
                if not is_within(self.owner_of[variable].path, path):
                    found[path].append(variable)
        return dict(found)

    def optimizers_of(self, module: Module) -> list[str]:
        if module not in self._optimizers:
            self._optimizers[module] = self.training.optimizers_of(module.variables)
        return self._optimizers[module]

    def has_like_optimizers(self, module: Module) -> bool:
        """Whether each weight in it that any optimizer writes is written by all of them."""
        if module not in self._are_alike:
            writers = self.training.optimizers
            self._are_alike[module] = len({tuple(writers[v]) for v in module.variables if v in writers}) < 2
        return self._are_alike[module]

    def held_by(self, module: Module) -> tuple[list[Module], list[Variable]]:
        """With itself: also what it is stated to hold, though that has its path under another module."""
        modules, names = dict.fromkeys(module.with_inner()), set()
        queue = list(modules)
        for inner in queue:
            for held in inner.facts.also_holds if inner.facts else ():
                names.add(held)
                new = (
                    [m for m in self.modules[held].with_inner() if m not in modules]
                    if held in self.modules
                    else []
                )
                modules |= dict.fromkeys(new)
                queue += new
        named = [variable for variable in self.owner_of if "V:" + variable.name in names] if names else []
        return queue, list(dict.fromkeys([*module.variables, *(v for m in queue for v in m.own), *named]))

    def around(self, module: Module) -> list[Module]:
        """The module and those that hold it, innermost first."""
        if module not in self._around:
            self._around[module] = [self.modules[path] for path in outwards(module.path)]
        return self._around[module]

    def owner(self, holding: Holding) -> Module:
        return self.owner_of[holding] if isinstance(holding, Variable) else self.modules[holding.path]

    def is_shared(self, holding: Holding) -> bool:
        if isinstance(holding, Variable):
            return self.analysis.usage[holding].shared
        return self.owner(holding).calls > 1

    def is_frozen(self, variable: Variable) -> bool:
        """Statistics are not trainable either, so only a layer in which nothing trains is frozen."""
        owner = self.owner_of.get(variable)
        if owner is None or variable.facts.trainable is not False or self.analysis.usage[variable].trained:
            return False
        if owner.facts and owner.facts.trainable is not None:
            return not owner.facts.trainable
        return not (owner.path and any(other.facts.trainable for other in owner.own))

    def is_parameter(self, variable: Variable) -> bool:
        """A weight that an optimizer could train. In a graph for inference, statistics are weights too."""
        facts, usage = variable.facts, self.analysis.usage[variable]
        if usage.kind != "weight":
            return False
        if facts.trainable is not False or usage.trained:
            return True
        if any(
            other.facts.kind == "weight" for other in self.owner_of[variable].own
        ):  # stated, and so is this
            return facts.kind == "weight" and not facts.read_elsewhere
        return self.is_frozen(variable)

    def is_spare(self, variable: Variable) -> bool:
        """Whether it lies in a copy that is kept aside on purpose."""
        owner = self.owner_of.get(variable)
        return owner is not None and any(m.facts and m.facts.spare for m in self.around(owner))

    def variables_for(self, key: str) -> list[Variable]:
        """The variables behind a key that `key_of` made; none if it is unknown."""
        kind, _, name = key.partition(":")
        if kind == "M":
            own = self.modules[name].variables if name in self.modules else []
            return list(dict.fromkeys([*own, *self.borrowed_by.get(name, ())]))
        return [v for v in self.analysis.usage if self.key_of(v) == key] if kind == "V" else []

    def key_of(self, part: Module | Variable) -> str:
        if isinstance(part, Module):
            return "M:" + part.path
        return "V:" + (part.facts.shard_of or self.analysis.graph.names[part.nodes[0]])

    def _first_use(self, variable: Variable) -> int:
        forward = self.analysis.usage[variable].forward
        return forward[0].tap if forward else len(self.analysis.graph) + variable.nodes[0]

    def _home(self, variable: Variable) -> str:
        """The stated owner; else the scope that it was made in; else the layer that uses it first."""
        if variable.facts.module is not None:
            return variable.facts.module
        analysis = self.analysis
        uses = analysis.usage[variable].forward
        declared = parent(variable.facts.shard_of or variable.name)
        users = {use.layer: self.paths.module(use.layer) for use in uses}
        if not (variable.is_handle or analysis.expansion.only_wraps):
            if declared or len(set(users.values())) != 1:
                scope = analysis.scopes.index.get(declared)
                return self.paths.module(scope) if scope in self.paths.numbered else declared
        elif variable.facts.name:  # a borrower may run first, but the real name tells the owner
            uses = [use for use in uses if leaf(users[use.layer]) == leaf(declared)] or uses
        else:  # a handle is named after its first use; each branch numbers its scopes anew, so they mislead
            uses = [use for use in uses if not use.branches] or uses
            uses = [
                use for use in uses if use.layer and is_within(declared, analysis.scopes.paths[use.layer])
            ] or uses
        return users[self.calls.first_of(uses).layer] if uses else declared if variable.facts.name else ""

    def _module(self, path: str) -> Module:
        for outer in () if path in self.modules else reversed(outwards(path)):
            if outer not in self.modules:
                self.modules[outer] = Module(outer, self._stated.get(outer))
                self.modules[parent(outer)].children.append(self.modules[outer])
        return self.modules[path]
