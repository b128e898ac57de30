"""What a finding says, and what several kinds of finding need."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from tb_varhide.analysis.gradient_paths import Obstacle
from tb_varhide.analysis.structure import Structure
from tb_varhide.model.modules import Holding, name_of
from tb_varhide.model.variables import Variable
from tb_varhide.report.patterns import Namer

MOST_EVIDENCE = 6


@dataclass(frozen=True)
class CutAt:
    node: str
    op: str
    place: str | None


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    scopes: list[str]
    variables: list[str]
    evidence: list[str]
    cuts: list[CutAt] = field(default_factory=list)


def finding_about(
    structure: Structure, kind: str, message: str, variables: list[Variable], *evidence: str
) -> Finding:
    """At the outermost modules that the variables cover. Their name replaces `{}` in the message."""
    namer = Namer(structure)
    said = message.replace("{}", namer.title(variables), 1)
    return Finding(kind, said, namer.scopes(variables), sorted_names(variables), list(evidence))


def sorted_names(holdings: Iterable[Holding]) -> list[str]:
    return sorted(map(name_of, holdings))


def shapes(holdings: Iterable[Holding]) -> Counter[Hashable]:
    return Counter(h.facts.shape if isinstance(h, Variable) else h.class_name for h in holdings)


def obstacle_text(structure: Structure, obstacle: Obstacle) -> str:
    place = structure.analysis.program.places[obstacle.node]
    if obstacle.cut is None:
        goal = "the loss" if structure.verdicts.has_step else "any output"
        return f"the result ends at {place}, short of {goal}"
    return f"{obstacle.cut.op} at {obstacle.cut.place or place} cuts it off"


def like_siblings(structure: Structure) -> list[dict[int, frozenset[Holding]]]:
    """Siblings with weights of the same shapes, as running some code again makes them."""
    analysis, scopes = structure.analysis, structure.analysis.scopes
    siblings: dict[int, list[int]] = defaultdict(list)
    # Later calls of a module would only repeat what its first call shows.
    is_later = scopes.under(call for call, (_, number) in structure.paths.numbered.items() if number > 1)
    for scope in sorted(analysis.holdings):
        if not is_later[scope] and not analysis.layers.is_op_scope(scope):
            siblings[scopes.parents[scope]].append(scope)
    groups: dict[Hashable, dict[int, frozenset[Holding]]] = defaultdict(dict)
    for outer, some in siblings.items():
        for scope in some if len(some) > 1 else ():
            weights = analysis.weights_among(analysis.holdings[scope])
            groups[outer, frozenset(shapes(weights).items())][scope] = weights
    return [group for group in groups.values() if len(group) > 1]
