"""Signs that a model does not share, or does not train, what its author meant it to."""

from __future__ import annotations

from collections.abc import Iterable
from weakref import WeakKeyDictionary

from tb_varhide.analysis.structure import Structure
from tb_varhide.errors import VarhideError
from tb_varhide.model.names import outwards
from tb_varhide.report.findings.broken_tie import broken_tie
from tb_varhide.report.findings.finding import Finding
from tb_varhide.report.findings.followers import self_follower, trained_follower
from tb_varhide.report.findings.look_alikes import look_alikes
from tb_varhide.report.findings.misfit import missing_weights, unexpected_weights
from tb_varhide.report.findings.never_updated import never_updated
from tb_varhide.report.findings.not_frozen import frozen_but_trained, moving_statistics
from tb_varhide.report.findings.partial_sharing import partial_sharing
from tb_varhide.report.findings.untracked import untracked
from tb_varhide.report.findings.unused import unused
from tb_varhide.report.patterns import matching
from tb_varhide.wording import near_matches

_OF_STORED_WEIGHTS = (missing_weights, unexpected_weights)  # the others need a flow
# Each is named after the kind of its findings.
_FINDERS = (
    partial_sharing,
    look_alikes,
    broken_tie,
    never_updated,
    frozen_but_trained,
    moving_statistics,
    trained_follower,
    self_follower,
    unused,
    untracked,
    *_OF_STORED_WEIGHTS,
)
_KINDS = ("no_gradient", *(finder.__name__ for finder in _FINDERS))

# The panel lists them, and the picture lights them.
_FOUND: WeakKeyDictionary[Structure, list[Finding]] = WeakKeyDictionary()


def find_all(structure: Structure) -> list[Finding]:
    if structure not in _FOUND:
        finders = _FINDERS if structure.analysis.model.has_flow else _OF_STORED_WEIGHTS
        _FOUND[structure] = [finding for find in finders for finding in find(structure)]
    return _FOUND[structure]


def not_allowed(structure: Structure, allow: Iterable[str]) -> list[Finding]:
    """A name is a kind of finding, a module, a variable or a pattern; `kind:name` asks for both.

    A finding stays while it is about any variable that no name allows.
    """
    allowed: dict[str, set[str]] = {kind: set() for kind in _KINDS}
    for text in allow:
        kind, _, name = text.partition(":")
        kinds, name = ([kind], name) if kind in _KINDS else (list(_KINDS), text)
        names = _names_under(structure, name) if name else {""}
        for each in kinds:
            allowed[each] |= names
    return [
        finding
        for finding in find_all(structure)
        if not ("" in allowed[finding.kind] or allowed[finding.kind].issuperset(finding.variables))
    ]


def _names_under(structure: Structure, name: str) -> set[str]:
    """Of variables, and of layers whose weights the graph does not list."""
    ending = "/" + name.strip("/")
    layers = {p for p in structure.modules if any(("/" + outer).endswith(ending) for outer in outwards(p))}
    names = {variable.name for variable in matching(structure, name)} | layers - {""}
    if not names:
        hint = near_matches(name, [*_KINDS, *structure.modules])
        raise VarhideError(f"cannot allow {name!r}: it is no kind of finding, module or variable{hint}")
    return names
