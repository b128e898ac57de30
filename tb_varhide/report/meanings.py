"""What a name in a claim stands for: the calls that the report and the picture show under it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

from tb_varhide.analysis.split_calls import JOINTS, split_calls
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.uses import Role, Use
from tb_varhide.errors import VarhideError
from tb_varhide.model.graph import walk
from tb_varhide.model.modules import Holding, Module
from tb_varhide.model.names import is_within, split_suffix
from tb_varhide.model.variables import Variable
from tb_varhide.wording import listed, near_matches


@dataclass(frozen=True)
class Meaning:
    label: str
    paths: frozenset[str]  # of its scopes and its module
    uses: dict[Holding, frozenset[Use]]  # none of what it holds and no call reads
    sites: frozenset[int] = field(default=frozenset(), compare=False)


class Meanings:
    def __init__(self, structure: Structure) -> None:
        self._structure, self._analysis, self._scopes = (
            structure,
            structure.analysis,
            structure.analysis.scopes,
        )

    def of(self, name: str) -> Meaning:
        """By a whole path; else by the end of one. Dots may stand for slashes."""
        kind, _, exact = name.partition(":")
        if kind in ("M", "V") and (meaning := self._exact(kind, exact)):
            return meaning
        path = name.strip("/")
        if meaning := self._aliased(path.replace(".", "/")):
            return meaning
        for spelling in dict.fromkeys([path, path.replace(".", "/")] if path else []):
            shown = list(self._shown(spelling, is_whole=True))
            if all(meaning.sites and all(map(self._is_no_call, meaning.sites)) for meaning in shown):
                shown += self._shown(spelling, is_whole=False)
            found = self._distinct([*shown, *self._variables(spelling)])
            if len(found) > 1:
                labels = listed([meaning.label for meaning in found], 5)
                raise VarhideError(f"cannot tell: {name!r} could be any of {labels}")
            if found:
                return found[0]
        raise VarhideError(f"cannot tell: {self._why_unknown(exact if kind in ('M', 'V') else path)}")

    def _is_no_call(self, scope: int) -> bool:
        """Such a scope, as a loop or a choice opens one, does not outrank a layer of that name."""
        stated = self._analysis.program.calls
        return scope not in stated if stated else self._analysis.layers.is_op_scope(scope)

    def _exact(self, kind: str, name: str) -> Meaning | None:
        if kind == "V":
            return self._of_variables(name, [v for v in self._analysis.usage if v.name == name])
        return self._of_module(self._structure.modules[name]) if name in self._structure.modules else None

    def _aliased(self, path: str) -> Meaning | None:
        """What the model holds under this path too, or within a module that it does."""
        for alias in self._analysis.program.recording.aliases:
            if alias.path and is_within(path, alias.path):
                kind, _, first = (alias.first + path[len(alias.path) :]).partition(":")
                if meaning := self._exact(kind, first) or self._exact("V", first.replace("/", ".")):
                    return replace(meaning, label=f"{meaning.label} as {path!r}")
        return None

    def _shown(self, path: str, *, is_whole: bool) -> Iterator[Meaning]:
        """Modules come first, so that their calls add no meaning."""

        def fits(known: str) -> bool:
            return known == path if is_whole else known.endswith("/" + path)

        structure, paths = self._structure, self._scopes.paths
        modules = (module for known, module in structure.modules.items() if fits(known))
        yield from filter(None, map(self._of_module, modules))
        scopes = (s for s in self._analysis.holdings if fits(paths[s]) or fits(structure.paths.folded(s)))
        yield from filter(None, (self._meaning(f"the scope {paths[s]!r}", [s], [], []) for s in scopes))
        if "call_" in path:
            yield from self._split_calls(fits)

    def _split_calls(self, fits: Callable[[str], bool]) -> Iterator[Meaning]:
        """The calls that share a scope, and the layers in them, as the picture names them."""
        folded = self._structure.paths.folded
        for scope, split in split_calls(self._analysis).items():
            inner = filter(
                self._analysis.holdings.__contains__, walk(scope, self._scopes.children.__getitem__)
            )
            for site, call in product(inner, range(max(split.values()) + 1)):
                names = [
                    f"{folded(scope)}{joint}{call + 1}{folded(site)[len(folded(scope)) :]}"
                    for joint in JOINTS
                ]
                if any(map(fits, names)) and (
                    whole := self._meaning(f"the call {names[0]!r}", [site], [], [])
                ):
                    uses = {
                        h: frozenset(u for u in some if split.get(u.node) == call)
                        for h, some in whole.uses.items()
                    }
                    yield replace(whole, uses=uses)

    def _variables(self, path: str) -> Iterator[Meaning | None]:
        """A variable itself; or those that were made under the name, unless their module is stated."""
        named = [variable for variable in self._structure.owner_of if variable.facts.name]
        yield self._of_variables(
            path, [v for v in named if v.facts.module is None and is_within(v.name, path)]
        )
        for variable in named:
            if ("/" + variable.name.replace(".", "/")).endswith("/" + path):
                yield self._of_variables(variable.name, [variable])

    def _distinct(self, candidates: Iterable[Meaning | None]) -> list[Meaning]:
        """A module's own calls, and variables that it uses, are no second thing."""
        found: list[Meaning] = []
        for meaning in filter(None, candidates):
            weights = self._analysis.weights_among(meaning.uses)
            if not any(
                weights == self._analysis.weights_among(earlier.uses)
                or (meaning.sites <= earlier.sites and weights <= earlier.uses.keys())
                for earlier in found
            ):
                found.append(meaning)
        return found

    def _of_variables(self, path: str, variables: list[Variable]) -> Meaning | None:
        return self._meaning(f"the variables named {path!r}", [], variables, [])

    def _of_module(self, module: Module) -> Meaning | None:
        modules, variables = self._structure.held_by(module)
        variables = [
            variable for variable in variables if not self._structure.is_spare(variable)
        ] or variables
        label = f"the module {module.path!r}"
        return self._meaning(label, list(module.sites), variables, [inner.path for inner in modules])

    def _meaning(
        self, label: str, sites: list[int], held: list[Variable], paths: list[str]
    ) -> Meaning | None:
        inside = self._scopes.under(sites)
        uses: dict[Holding, frozenset[Use]] = {}
        for holding in dict.fromkeys(
            [*(h for s in sites for h in self._analysis.holdings.get(s, ())), *held]
        ):
            every = (
                self._analysis.usage[holding].forward
                if isinstance(holding, Variable)
                else self._calls[holding.path]
            )
            own = [u for u in every if inside[u.layer] or inside[self._scopes.of_node[u.tap]]]
            uses[holding] = frozenset(own or every)
        named = frozenset([*paths, *(self._scopes.paths[site] for site in sites)])
        return Meaning(label, named, uses, frozenset(sites)) if uses else None

    @cached_property
    def _calls(self) -> dict[str, list[Use]]:
        """Each call of a module whose weights are not listed stands for one use of them all."""
        calls: dict[str, list[Use]] = defaultdict(list)
        for scope, module in self._analysis.stated_calls.items():
            if module.unlisted_weights:
                node = next(iter(self._scopes.nodes[scope]), 0)
                calls[module.path].append(Use(Role.FORWARD, node, node, scope))
        return calls

    def _why_unknown(self, path: str) -> str:
        stated = (module.path for module in self._analysis.program.recording.modules)
        if any(("/" + known).endswith("/" + path) for known in (*self._scopes.paths, *stated)):
            return f"{path!r} uses no variables"
        known = sorted((self._scopes.paths[scope] for scope in self._analysis.holdings), key=len)
        hint = near_matches(path, known)
        if (base := split_suffix(path)[0]) != path and any(
            ("/" + name).endswith("/" + base) for name in known
        ):
            hint += f" (if all calls of {base!r} are in one scope, claim that it alone is shared)"
        if spots := self._structure.blind_spots.all:
            hint += f"; it may lie in {spots[0].scope or 'what the graph lacks'}: {spots[0].reason}"
        return f"the graph has no scope {path!r}{hint}"
