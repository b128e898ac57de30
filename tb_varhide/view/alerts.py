"""The report's findings and its verdicts on training, in the few words that fit on a box."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property

from tb_varhide import limits
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Holding, Module, name_of
from tb_varhide.model.variables import Variable
from tb_varhide.report.findings import find_all
from tb_varhide.report.findings.finding import Finding
from tb_varhide.report.patterns import Namer

IN_PART = "in part: "

# By kind of finding, the gravest first. Any other kind is written as it is named.
_WORDS = {
    "no_gradient": "does not train",
    "never_updated": "does not train",
    "frozen_but_trained": "frozen, yet trains",
    "broken_tie": "broken tie",
    "look_alikes": "alike, not shared",
    "partial_sharing": "only partly shared",
    "moving_statistics": "statistics move",
    "trained_follower": "trains and follows",
    "self_follower": "follows itself",
}
_VERDICTS = {"follows": "follows", "zero_gradient": "zero gradient"}


class Alerts:
    """One serves all pictures of a graph."""

    def __init__(self, structure: Structure) -> None:
        self._structure, analysis = structure, structure.analysis
        self.is_too_large = len(analysis.graph) > limits.MAX_NODES_WITH_DRAWN_FINDINGS
        self._is_known = not (self.is_too_large or analysis.expansion_failure)

    def findings(self, weights: Iterable[Holding]) -> list[Finding]:
        places = {place for weight in weights for place in self._places.get(name_of(weight), ())}
        return [self._findings[place] for place in sorted(places)]

    def finding_text(self, weights: Collection[Holding]) -> str | None:
        """The gravest, and whether it is about all that could train."""
        if not (found := self.findings(weights)):
            return None
        words = _words(found[0])
        named = {name for finding in found if _words(finding) == words for name in finding.variables}
        others = (weight for weight in weights if name_of(weight) not in named)
        is_whole = not any(not isinstance(w, Variable) or self._structure.is_parameter(w) for w in others)
        return words if is_whole else IN_PART + words

    def verdict_text(self, weights: Collection[Holding]) -> str | None:
        """Where all weights have one verdict that is no finding, and that their flags do not tell."""
        if not self._is_known:
            return None
        verdicts = {self._structure.verdicts.of(w) if isinstance(w, Variable) else None for w in weights}
        return _VERDICTS.get(verdicts.pop() or "") if len(verdicts) == 1 else None

    @cached_property
    def unused(self) -> dict[int, Module | Variable]:
        """What no call reads has no op to be drawn for. The node of its first variable stands for it."""
        names = {name for finding in self._findings if finding.kind == "unused" for name in finding.variables}
        idle = [variable for variable in self._structure.owner_of if variable.name in names]
        parts = Namer(self._structure).covering(idle) if idle else {}
        return {variables[0].nodes[0]: part for part, variables in parts.items()}

    @cached_property
    def _findings(self) -> list[Finding]:
        ranks = {kind: rank for rank, kind in enumerate(_WORDS)}
        found = find_all(self._structure) if self._is_known else []
        return sorted(found, key=lambda finding: ranks.get(finding.kind, len(ranks)))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, finding in enumerate(self._findings):
            for name in finding.variables:
                places.setdefault(name, []).append(place)
        return places


def _words(finding: Finding) -> str:
    return _WORDS.get(finding.kind, finding.kind.replace("_", " "))
