"""Whether a model's weights really are shared, and really train. docs/report.md describes the report."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.structure import Structure
from tb_varhide.collector import paused_collector
from tb_varhide.report.as_html import report_html
from tb_varhide.report.as_json import report_json
from tb_varhide.report.as_text import report_text
from tb_varhide.report.contents import Contents
from tb_varhide.wording import encodable, printable


class Report:
    """What `tb_varhide.inspect` gives. It prints as `text()`, and a notebook shows it as a table."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents

    def text(self, variables: bool = False, scope: str | None = None) -> str:
        """A tree that fits a screen. `variables` lists everything; `scope` starts at one module."""
        lines = report_text(self._contents, self._contents.module(scope), everything=variables)
        with paused_collector():
            return "\n".join(map(printable, lines))

    def to_json(self, scope: str | None = None) -> dict[str, Any]:
        return report_json(self._contents, self._contents.module(scope))

    def __repr__(self) -> str:
        return encodable(self.text(), getattr(sys.stdout, "encoding", None) or "utf-8")

    def _repr_html_(self) -> str:
        return report_html(self._contents)


def build_report(analysis: Analysis, allow: Iterable[str] = ()) -> Report:
    return Report(Contents(Structure(analysis), allow))


def contents_of(report: Report) -> Contents:
    """A function, so that `Report`, which users hold, has no more public names than it documents."""
    return report._contents
