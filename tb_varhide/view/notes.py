"""What a reader of the picture should know."""

from __future__ import annotations

from tb_varhide.analysis.structure import Structure
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.summary import caveats
from tb_varhide.wording import counted


def notes_on(draft: Draft, structure: Structure, unknown_types: list[str]) -> list[str]:
    if not draft.graph.names:
        return ["The graph has no nodes"]
    notes = [line[0].upper() + line[1:] for line in unknown_types + caveats(draft)]
    if mode := draft.analysis.program.recording.mode:
        notes.append(f"Traced in {mode} mode")
    if spots := structure.blind_spots.all:
        more = f" (and {counted(len(spots) - 1, 'more blind spot')})" if len(spots) > 1 else ""
        notes.append(f"Cannot see into {spots[0].scope or 'the graph'}: {spots[0].reason}{more}")
    return notes
