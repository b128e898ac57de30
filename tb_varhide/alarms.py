"""Tell a running program of the findings in what was just recorded of it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable

from tb_varhide.analysis.structure import Structure
from tb_varhide.errors import FindingsError, FindingsWarning
from tb_varhide.model.stored import ModelGraph
from tb_varhide.report.as_text import finding_lines
from tb_varhide.report.contents import Contents
from tb_varhide.rewriting import analyze_original
from tb_varhide.wording import counted, printable

_MOST_TOLD = 5


def warn_of_findings(graph: ModelGraph, who: str, allow: Iterable[str] = (), strict: bool = False) -> None:
    """One warning for all findings that `allow` does not name; with `strict`, a FindingsError instead.

    A name in `allow` that names nothing is a VarhideError.
    """
    contents = Contents(Structure(analyze_original(graph)), allow)
    if findings := contents.findings_in(contents.structure.root):
        example = next(filter(None, findings[0].scopes), findings[0].kind)
        lines = [f"{who}: {counted(len(findings), 'finding')}:", *finding_lines(findings[:_MOST_TOLD])]
        if len(findings) > _MOST_TOLD:
            lines.append(f"  and {len(findings) - _MOST_TOLD:,} more, which tb_varhide.inspect lists")
        lines.append(f"If one is meant, name it: allow=[{example!r}]")
        message = "\n".join(map(printable, lines))
        if strict:
            raise FindingsError(message)
        warnings.warn(message, FindingsWarning, stacklevel=3)
