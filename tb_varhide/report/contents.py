"""What a report says, apart from how it is printed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.counting import repeats
from tb_varhide.analysis.structure import Owner, Structure
from tb_varhide.analysis.variables import Variable
from tb_varhide.errors import VarhideError
from tb_varhide.model.names import is_within
from tb_varhide.report.finding import Finding
from tb_varhide.report.siblings import SiblingFinder
from tb_varhide.report.untrained import never_updated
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
    unique_parameters: int | None  # None where a shape is unknown
    parameters_per_call: int | None


class Contents:
    def __init__(self, structure: Structure) -> None:
        require_whole(structure.analysis)
        self.structure, self.analysis = structure, structure.analysis

    def module(self, name: str | None) -> Owner:
        """By its path, the name of one of its calls, or the end of its path where that is unambiguous."""
        owners, path = self.structure.owners, (name or "").strip("/")
        if path not in owners and path in self.analysis.scopes.index:
            path = self.structure.calls.module_path(self.analysis.scopes.index[path])
        ends = [known for known in owners if known.endswith("/" + path)]
        if path not in owners and len(ends) != 1:
            raise VarhideError(f"the graph has no module {name!r}{near_matches(path, list(owners))}")
        return owners[path if path in owners else ends[0]]

    def totals(self, variables: Iterable[Variable]) -> Totals:
        usage = self.analysis.usage
        variables = [variable for variable in variables if not variable.is_layer]
        sizes = [(v.size, usage[v].computations) for v in variables if usage[v].kind == "weight"]
        known = [(size, uses) for size, uses in sizes if size is not None]
        is_known = len(known) == len(sizes) and self.analysis.model.kind == "ops"
        return Totals(
            len(variables),
            sum(usage[variable].shared for variable in variables),
            sum(size for size, _ in known) if is_known else None,
            sum(size * max(uses, 1) for size, uses in known) if is_known else None,
        )

    def findings_in(self, top: Owner) -> list[Finding]:
        names = {variable.name for variable in top.variables}
        return [
            finding for finding in self._findings if not top.path or names.intersection(finding.variables)
        ]

    def borrowings_in(self, top: Owner) -> list[Borrowing]:
        variables = [variable for variable in self.structure.owner_of if not variable.is_layer]
        found = dict.fromkeys(borrowing for variable in variables for borrowing in self._borrowings(variable))
        return [b for b in found if is_within(b.owner, top.path) or is_within(b.borrower, top.path)]

    @cached_property
    def _findings(self) -> list[Finding]:
        return [*SiblingFinder(self.structure).findings(), *never_updated(self.structure)]

    def _borrowings(self, variable: Variable) -> Iterator[Borrowing]:
        structure, usage = self.structure, self.analysis.usage[variable]
        owner, path_of = structure.owner_of[variable], structure.calls.module_path
        borrowed = structure.borrowed.get(variable, [])
        # Variables outside any scope make no module whose calls they could be held against.
        calls = owner.calls if owner.path else repeats(self.analysis.graph, usage.forward)
        if not borrowed and usage.kind == "weight" and usage.computations > max(calls, 1):
            layers = {path_of(use.layer) for use in usage.forward}
            borrowed = (
                usage.forward if len(layers) > 1 else [max(usage.forward, key=lambda use: len(use.way))]
            )
        for use in borrowed:
            attrs = self.analysis.graph.definition(use.node).attr
            flipped = [
                f"{key}=True" for key in ("transpose_a", "transpose_b") if key in attrs and attrs[key].b
            ]
            yield Borrowing(variable, owner.path, path_of(use.layer), (*use.way, *flipped))


def require_whole(analysis: Analysis) -> None:
    if analysis.expansion_failure:
        raise VarhideError(f"cannot tell what is shared: {analysis.expansion_failure}")
