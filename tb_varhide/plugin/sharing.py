"""The Sharing panel's report: made once for a graph, and sent a screenful at a time."""

from __future__ import annotations

from typing import Any

from tb_varhide.report.contents import Contents
from tb_varhide.report.panel import sharing_panel
from tb_varhide.view import Viewer


class SharingReport:
    def __init__(self, viewer: Viewer) -> None:
        self._report = sharing_panel(Contents(viewer.structure))
        self._texts = [
            "\n".join([row["name"], row["note"], *row["borrowers"]]).lower() for row in self._report["rows"]
        ]

    def part(self, wanted: str, only_shared: bool, limit: int | None) -> dict[str, Any]:
        """The first `limit` findings, and of the rows that pass the filter."""
        rows, findings, wanted = self._report["rows"], self._report["findings"], wanted.lower()
        matches = [
            row
            for row, text in zip(rows, self._texts, strict=True)
            if wanted in text and (row["shared"] or not only_shared)
        ]
        counts = {"rows": len(rows), "matches": len(matches), "findings": len(findings)}
        return self._report | {"rows": matches[:limit], "findings": findings[:limit], "counts": counts}
