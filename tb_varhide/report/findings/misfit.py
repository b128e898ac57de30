"""The weights that were saved beside a model's config do not fit the model that it describes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from tb_varhide.analysis.structure import Structure
from tb_varhide.model.recording import Misfit
from tb_varhide.report.findings.finding import Finding
from tb_varhide.report.patterns import without_indices
from tb_varhide.wording import counted, listed


def missing_weights(structure: Structure) -> Iterator[Finding]:
    misfit = structure.analysis.program.recording.misfit or Misfit()
    if misfit.missing:
        message = f"the checkpoint lacks {_title(misfit.missing)}"
        evidence = "loading it leaves these as they were initialized"
        yield _finding(structure, "missing_weights", message, misfit.missing, evidence)
    if misfit.misshapen:
        message = f"the checkpoint has another shape for {_title(misfit.misshapen)}"
        evidence = "loading it fails, unless these are initialized anew; was the config changed since?"
        yield _finding(structure, "missing_weights", message, misfit.misshapen, evidence)


def unexpected_weights(structure: Structure) -> Iterator[Finding]:
    if names := (structure.analysis.program.recording.misfit or Misfit()).unexpected:
        message = f"the model has no place for {_title(names)}"
        evidence = "loading the checkpoint drops these, as it does the head of another task"
        yield _finding(structure, "unexpected_weights", message, names, evidence)


def _title(names: Sequence[str]) -> str:
    alike = Counter(map(without_indices, names))
    shown = dict.fromkeys(
        name if alike[without_indices(name)] == 1 else without_indices(name) for name in names
    )
    return listed(list(shown), 3) + (f" ({counted(len(names), 'tensor')})" if len(names) > 1 else "")


def _finding(structure: Structure, kind: str, message: str, names: Sequence[str], evidence: str) -> Finding:
    wanted = set(names)
    scopes = dict.fromkeys(
        owner.path for variable, owner in structure.owner_of.items() if variable.name in wanted
    )
    return Finding(kind, message, list(scopes), sorted(names), [evidence])
