"""What a report says, apart from how it is printed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.blocks.outline import Outline
from tb_varhide.analysis.costs import Costs
from tb_varhide.analysis.counting import repeats
from tb_varhide.analysis.structure import Structure
from tb_varhide.analysis.training import Following
from tb_varhide.errors import VarhideError
from tb_varhide.model.modules import Module
from tb_varhide.model.names import is_within, outwards
from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings import find_all, not_allowed
from tb_varhide.report.findings.finding import Finding
from tb_varhide.wording import near_matches


@dataclass(frozen=True)
class Borrowing:
    variable: Variable
    owner: str
    borrower: str  # the owner itself, where one call uses the variable twice
    through: tuple[str, ...]  # op types


@dataclass(frozen=True)
class Totals:
    variables: int
    shared_variables: int
    unique_parameters: int | None  # None where a shape is unknown, or a layer's weights are not listed
    parameters_per_call: int | None
    trainable_parameters: int | None  # None too where a flag is unknown


class Contents:
    def __init__(self, structure: Structure, allow: Iterable[str] = ()) -> None:
        require_whole(structure.analysis)
        self.structure, self.analysis = structure, structure.analysis
        self.has_flow = self.analysis.model.has_flow  # without it, nothing is said of calls
        self._totals: dict[str, Totals] = {}
        names = [allow] if isinstance(allow, str) else list(allow)
        # At once, so that a name which names nothing fails where it was given.
        self._not_allowed = not_allowed(structure, names) if names else None

    def module(self, name: str | None) -> Module:
        """By its path, the name of one of its calls, or the end of its path where that is unambiguous."""
        modules, path = self.structure.modules, (name or "").strip("/")
        if path not in modules and path in self.analysis.scopes.index:
            path = self.structure.paths.module(self.analysis.scopes.index[path])
        for spelling in (path, path.replace(".", "/")):
            ends = [spelling] if spelling in modules else [m for m in modules if m.endswith("/" + spelling)]
            if len(ends) == 1:
                return modules[ends[0]]
        raise VarhideError(f"the graph has no module {name!r}{near_matches(path, list(modules))}")

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.structure)

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.analysis)

    def totals(self, module: Module) -> Totals:
        if module.path not in self._totals:
            self._totals[module.path] = self._add_up(module)
        return self._totals[module.path]

    def parameter_share(self, module: Module) -> float | None:
        """A tied weight counts once, where its owner is."""
        own, every = (self.totals(part).unique_parameters for part in (module, self.structure.root))
        return None if own is None or not every else own / every

    def _add_up(self, module: Module) -> Totals:
        usage, variables = self.analysis.usage, module.variables
        weights = [variable for variable in variables if usage[variable].kind == "weight"]
        sizes = {variable: size for variable in weights if (size := variable.size) is not None}
        is_known = len(sizes) == len(weights) and module.path not in self._unlisted
        has_flags = is_known and all(variable.facts.trainable is not None for variable in weights)
        return Totals(
            len(variables),
            sum(usage[variable].shared for variable in variables),
            sum(sizes.values()) if is_known else None,
            sum(size * max(usage[v].computations, 1) for v, size in sizes.items())
            if is_known and self.has_flow
            else None,
            sum(size for variable, size in sizes.items() if variable.facts.trainable) if has_flags else None,
        )

    def findings_in(self, top: Module) -> list[Finding]:
        return _about(top, find_all(self.structure) if self._not_allowed is None else self._not_allowed)

    def allowed_in(self, top: Module) -> int:
        return len(_about(top, find_all(self.structure))) - len(self.findings_in(top))

    def borrowings_in(self, top: Module) -> list[Borrowing]:
        return [
            b for b in self._borrowings if is_within(b.owner, top.path) or is_within(b.borrower, top.path)
        ]

    def followings_in(self, top: Module) -> list[Following]:
        inside = set(top.variables)
        followings = self.structure.training.followings
        return [f for f in followings if any(c.source in inside or c.target in inside for c in f.copies)]

    def blind_spots_in(self, top: Module) -> Sequence[BlindSpot]:
        spots = self.structure.blind_spots
        if not top.path:
            return spots.all
        paths = [top.path, *(self.analysis.scopes.paths[site] for site in top.sites)]
        return list(
            dict.fromkeys([*spots.within(paths), *(s for v in top.variables for s in spots.taking(v))])
        )

    @cached_property
    def _unlisted(self) -> set[str]:
        """The modules that hold weights which the graph does not list."""
        stated = self.analysis.program.recording.modules
        return {outer for module in stated if module.unlisted_weights for outer in outwards(module.path)}

    @cached_property
    def _borrowings(self) -> list[Borrowing]:
        return list(dict.fromkeys(b for v in self.structure.owner_of for b in self._borrowings_of(v)))

    def _borrowings_of(self, variable: Variable) -> Iterator[Borrowing]:
        structure, usage, program = self.structure, self.analysis.usage[variable], self.analysis.program
        owner, path_of = structure.owner_of[variable], structure.paths.module
        borrowed = structure.calls.borrowed.get(variable, [])
        # Variables outside any scope make no module whose calls they could be held against.
        calls = owner.calls if owner.path else repeats(program, usage.forward)
        if not borrowed and usage.kind == "weight" and usage.computations > max(calls, 1):
            layers = {path_of(use.layer) for use in usage.forward}
            borrowed = (
                usage.forward if len(layers) > 1 else [max(usage.forward, key=lambda use: len(use.way))]
            )
        for use in borrowed:
            yield Borrowing(variable, owner.path, path_of(use.layer), (*use.way, *program.settings(use.node)))


def _about(top: Module, findings: list[Finding]) -> list[Finding]:
    if not top.path:
        return findings
    names = {variable.name for variable in top.variables} | {module.path for module in top.with_inner()}
    return [finding for finding in findings if names.intersection(finding.variables)]


def require_whole(analysis: Analysis) -> None:
    if analysis.expansion_failure:
        raise VarhideError(f"cannot tell what is shared: {analysis.expansion_failure}")
