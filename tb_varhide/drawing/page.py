"""A graph as one HTML file: the tab, with all that it may ask of a server."""

from __future__ import annotations

import base64
import gzip
import html
import json
from dataclasses import replace
from typing import Any

from tb_varhide.drawing.bundle import bundled
from tb_varhide.drawing.style import Style
from tb_varhide.report.contents import Contents
from tb_varhide.report.panel import sharing_panel
from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.model import camel_case
from tb_varhide.view.portable import Switched, parts_of

# The browser itself sees to it that the page makes no request.
_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'wasm-unsafe-eval'; style-src 'unsafe-inline'; "
    "worker-src blob:; img-src blob: data:"
)
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
<body>
<noscript>This picture of a model needs JavaScript.</noscript>
<script type="text/plain" id="parts">{parts}</script>
<script type="text/plain" id="worker">{worker}</script>
<script>{script}</script>
<template id="licences">{notices}</template>
</html>
"""


def write_page(viewer: Viewer, state: ViewState, name: str, style: Style) -> bytes:
    """A page holds the whole graph, so it starts with the box in focus open and selected."""
    name, selected = style.title or name, state.focus or state.selected
    if state.focus:
        state = replace(state, opened=(*state.opened, state.focus))
    sharing = sharing_panel(Contents(viewer.structure))
    lines = [*sharing["rows"], *sharing["findings"], *sharing["training"]["lines"]]
    parts = parts_of(viewer, state, [line["key"] for line in lines])
    scenes = {id(scene): scene for scene in parts.values()}  # two settings may have one scene
    switched = [_switches(some) | {"scene": list(scenes).index(id(scene))} for some, scene in parts.items()]
    start = _switches(Switched.of(state)) | {"selected": selected}
    contents = {"name": name, "start": start, "style": style, "switched": switched, "sharing": sharing}
    return _PAGE.format(
        policy=_POLICY,
        title=html.escape(name),
        style=_bundled_text("index.css"),
        parts=_packed("\n".join(map(as_json, [contents, *scenes.values()])).encode()),
        worker=_packed(bundled("worker.js").read_bytes()),
        script=_bundled_text("page.js"),
        notices=html.escape(_bundled_text("THIRD_PARTY_NOTICES.txt"), quote=False),
    ).encode(errors="replace")


def _switches(switched: Switched) -> dict[str, Any]:
    return {"hideVariables": switched.hide_variables, "fold": switched.fold}


def as_json(value: object) -> str:
    def fields(part: object) -> dict[str, Any]:
        return {camel_case(name): inner for name, inner in vars(part).items()}

    return json.dumps(value, default=fields, separators=(",", ":"))


def _packed(content: bytes) -> str:
    """Base64 has no sign that could end the element, whatever a name holds."""
    return base64.b64encode(gzip.compress(content, 6, mtime=0)).decode()


def _bundled_text(name: str) -> str:
    return bundled(name).read_text(encoding="utf-8")
