"""What a box says of its weights: who shares them, whether they train, and by which optimizer."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from tb_varhide.analysis.blocks.parts import Part
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Holding
from tb_varhide.model.names import is_within, join, leaf, outwards, parent
from tb_varhide.model.scopes import ROOT
from tb_varhide.model.variables import Variable
from tb_varhide.wording import listed

SHARES, SHARES_SOME = "shares weights", "shares some weights"
HOLDS = "holds "


class Marks:
    """Scopes are those of the analysis. All counts of calls are the report's."""

    def __init__(self, structure: Structure) -> None:
        self._structure, self._analysis = structure, structure.analysis

    def times(self, scopes: Collection[int]) -> str | None:
        """The badge of one box that holds these calls of a module."""
        structure = self._structure
        here = sum(map(structure.calls.entries, scopes))
        return _times(here, self._calls(next(iter(scopes))) or here)

    def times_of(self, weights: Iterable[Holding], here: int) -> str | None:
        """The same for steps that each call the modules which own these weights."""
        return _times(here, min(map(self._calls_with, weights)))

    def one_call(self, scope: int, number: int, count: int) -> str:
        """The badge of a call that stands apart from the others."""
        return f"call {number} of {count}" if self._calls(scope) in (0, count) else SHARES

    def badge(self, scope: int) -> str | None:
        """Of a scope that is no numbered call."""
        analysis, calls = self._analysis, self._structure.calls
        if scope not in analysis.holdings or analysis.layers.is_op_scope(scope):
            return None
        outside = calls.entries(analysis.layers.outside(scope))
        if calls.entries(scope) > outside:
            return self.times([scope])
        used = analysis.holdings[scope]
        shared = self._used_outside(scope, used)
        if not shared:
            return None
        return SHARES if shared >= analysis.weights_among(used) else SHARES_SOME

    def inner_calls(self, scope: int, weights: Iterable[Holding]) -> str | None:
        """Of a closed box, which must not bury the modules that are called again within it."""
        structure, path = self._structure, self._structure.paths.module(scope)
        once = max(
            (module.calls for p in outwards(path) if p and (module := structure.modules.get(p))), default=1
        )
        owners = ((weight, structure.owner(weight)) for weight in weights)
        again = [
            weight for weight, owner in owners if owner.calls > max(once, 1) and is_within(owner.path, path)
        ]
        counts = set(map(self._calls_with, again))
        return f"{HOLDS}{self.module_names(again)} x{min(counts)}{'+' * (len(counts) > 1)}" if again else None

    def sharing(self, group: Part, scope: int) -> str | None:
        """Of a group in this scope. That the whole scope is called again is said of the scope."""
        shared = group.shared | self._used_outside(scope, group.weights)
        return None if not shared else SHARES if len(shared) == len(group.weights) else SHARES_SOME

    def place_among_calls(self, scope: int) -> int | None:
        """From 1, for a call that lies in another scope than its module's others, or has another name."""
        return self._places.get(scope)

    def module_names(self, weights: Collection[Holding]) -> str:
        """Of the module that holds all these weights, if it is called as often; else of their owners."""
        structure = self._structure
        owners = list(dict.fromkeys(map(structure.owner, weights)))
        reused = (
            [m for m in structure.around(owner) if m.path and m.calls >= owner.calls] for owner in owners
        )
        names = dict.fromkeys(leaf(around[-1].path) for around in reused if around)
        return listed(list(names))

    def colour(self, weights: Iterable[Holding]) -> int | None:
        return min((self._colours[weight] for weight in weights if weight in self._colours), default=None)

    def frozen(self, weights: Collection[Holding]) -> float | None:
        """By parameters, or by weights where a size is unknown. Statistics count for neither side."""
        weights = [w for w in weights if not isinstance(w, Variable) or self._structure.is_parameter(w)]
        flags = [w.facts.trainable if isinstance(w, Variable) else w.trainable for w in weights]
        if all(flag is None for flag in flags):
            return None
        sizes = [weight.size if isinstance(weight, Variable) else None for weight in weights]
        shares = [size or 1 for size in sizes] if None not in sizes else [1] * len(sizes)
        return sum(share for share, w in zip(shares, weights, strict=True) if self._is_frozen(w)) / sum(
            shares
        )

    def optimizers(self, weights: Iterable[Holding]) -> list[str]:
        return self._structure.training.optimizers_of([w for w in weights if isinstance(w, Variable)])

    def _used_outside(self, scope: int, weights: Iterable[Holding]) -> set[Holding]:
        path = self._structure.paths.module(scope)
        return {w for w in weights if not all(is_within(user, path) for user in self._users.get(w, ()))}

    def _is_frozen(self, weight: Holding) -> bool:
        if isinstance(weight, Variable):
            return weight.facts.trainable is False and not self._analysis.usage[weight].trained
        return weight.trainable is False

    def _calls_with(self, weight: Holding) -> int:
        """Variables outside any scope make no module."""
        owner = self._structure.owner(weight)
        if isinstance(weight, Variable) and not owner.path:
            return self._analysis.usage[weight].computations
        return owner.calls

    def _calls(self, scope: int) -> int:
        module = self._structure.modules.get(self._structure.paths.module(scope))
        return module.calls if module and scope in module.sites else 0

    @cached_property
    def _places(self) -> dict[int, int]:
        modules = (module for module in self._structure.modules.values() if len(module.sites) > 1)
        return {site: place for module in modules for place, site in enumerate(sorted(module.sites), 1)}

    @cached_property
    def _users(self) -> dict[Holding, set[str]]:
        """The places, with calls named after their modules, that use each shared weight or layer."""
        analysis, path_of = self._analysis, self._structure.paths.module
        users: dict[Holding, set[str]] = defaultdict(set)
        for variable, usage in analysis.usage.items():
            for use in usage.forward if usage.shared else ():
                users[variable].add(path_of(use.layer))
        called = {module.path for module in analysis.stated_calls.values()}
        for scope, module in analysis.stated_calls.items():
            outer = analysis.layers.outside(scope)
            holder = next((path for path in outwards(parent(module.path)) if path in called), "")
            # A call that lies outside the module which holds it is a use by the scope around it.
            if not is_within(path_of(outer), holder) or (
                outer != ROOT and not is_within(module.path, path_of(outer))
            ):
                for holding in filter(self._structure.is_shared, analysis.holdings.get(scope, ())):
                    users[holding].add(join(path_of(outer), leaf(module.path)))
        return users

    @cached_property
    def _colours(self) -> dict[Holding, int]:
        """One number for what is shared of each outermost module that is reused."""
        structure, numbers, colours = self._structure, dict[str, int](), {}
        unlisted = (module for module in self._analysis.stated_calls.values() if module.unlisted_weights)
        holdings: list[Holding] = [*structure.owner_of, *unlisted]
        for holding in filter(structure.is_shared, holdings):
            owner = structure.owner(holding)
            reused = [o.path for o in structure.around(owner) if o.path and o.calls > 1]
            colours[holding] = numbers.setdefault(reused[-1] if reused else owner.path, len(numbers))
        return colours


def _times(here: int, in_all: int) -> str | None:
    """Of calls in the branches of a choice, fewer run than are drawn."""
    if in_all < 2:
        return None
    return f"x{in_all}" if here >= in_all else f"x{here} of {in_all}"
