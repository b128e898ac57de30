"""Signs that a model does not share, or does not train, what its author meant it to. One kind a file."""

from __future__ import annotations

from tb_varhide.analysis.structure import Structure
from tb_varhide.report.findings.finding import Finding
from tb_varhide.report.findings.look_alikes import look_alikes
from tb_varhide.report.findings.never_updated import never_updated
from tb_varhide.report.findings.partial_sharing import partial_sharing
from tb_varhide.report.findings.untracked import untracked
from tb_varhide.report.findings.unused import unused

_FINDERS = (
    partial_sharing,
    look_alikes,
    never_updated,
    unused,
    untracked,
)


def find_all(structure: Structure) -> list[Finding]:
    return [finding for find in _FINDERS for finding in find(structure)]
