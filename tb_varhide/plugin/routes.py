"""Each route parses its request and calls the catalog or a viewer, as frontend/src/protocol.ts says."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tensorboard import plugin_util
from werkzeug import Request, Response

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.model.binary_form import graph_bytes
from tb_varhide.plugin import Start
from tb_varhide.plugin.catalog import Catalog, Logdir
from tb_varhide.report.contents import Contents
from tb_varhide.report.panel import sharing_panel
from tb_varhide.rewriting import rewrite_analyzed
from tb_varhide.sources import Source
from tb_varhide.sources.provider import ProviderSource
from tb_varhide.sources.writing import graph_text
from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.model import to_json
from tb_varhide.view.state import parse_state


class Routes:
    def __init__(self, context: Any, sources: Mapping[str, Source], start: Start | None) -> None:
        self._provider, self._multiplexer, self._start = context.data_provider, context.multiplexer, start
        self._catalog = Catalog(sources)

    def runs(self, request: Request) -> object:
        versions = self._catalog.versions(self._logdir(request))
        return {
            "runs": [{"name": name, "version": version} for name, version in versions.items()],
            "start": self._start and {"run": self._start[0], "graph": self._start[1]},
        }

    def graphs(self, request: Request) -> object:
        found = self._catalog.graphs(self._logdir(request), _required(request, "run"))
        graphs = [
            {"name": entry.name, "kind": entry.kind, "nodes": entry.node_count} for entry in found.entries
        ]
        return {"graphs": graphs, "warnings": found.warnings}

    def view(self, request: Request) -> object:
        state = _state(request)
        name, viewer = self._viewer(request)
        return {"graph": name, **to_json(viewer.view(state))}

    def details(self, request: Request) -> object:
        return to_json(self._viewer(request)[1].details(_state(request)))

    def search(self, request: Request) -> object:
        return to_json(self._viewer(request)[1].search(_state(request), _required(request, "query")))

    def sharing(self, request: Request) -> object:
        return sharing_panel(Contents(self._viewer(request)[1].structure))

    def download(self, request: Request) -> Response:
        extension = request.args.get("format", "pbtxt")
        if extension not in ("pb", "pbtxt"):
            raise VarhideError(f"the format is pb or pbtxt, not {extension!r}")
        viewer = self._viewer(request)[1]
        graph_def = rewrite_analyzed(viewer.analysis, viewer.options(_state(request))).graph_def
        content = graph_bytes(graph_def) if extension == "pb" else graph_text(graph_def)
        headers = {"Content-Disposition": f"attachment; filename=graph.varhide.{extension}"}
        return Response(content, mimetype="application/octet-stream", headers=headers)

    def upload(self, request: Request) -> object:
        name = _required(request, "name")
        if (request.content_length or 0) > limits.MAX_UPLOAD_BYTES:
            raise VarhideError(
                f"{name}: a dropped file can be up to {limits.MAX_UPLOAD_BYTES >> 20} MiB; "
                "open a larger one with tb-varhide show"
            )
        return {"run": self._catalog.upload(name, request.stream.read(limits.MAX_UPLOAD_BYTES))}

    def _logdir(self, request: Request) -> Logdir:
        context, experiment = plugin_util.context(request.environ), plugin_util.experiment_id(request.environ)
        return lambda warn: ProviderSource(self._provider, context, experiment, warn, self._multiplexer)

    def _viewer(self, request: Request) -> tuple[str, Viewer]:
        return self._catalog.viewer(
            self._logdir(request), _required(request, "run"), request.args.get("graph")
        )


def _required(request: Request, name: str) -> str:
    if name not in request.args:
        raise VarhideError(f"the request lacks the parameter {name!r}")
    return request.args[name]


def _state(request: Request) -> ViewState:
    return parse_state(request.args.get("state", "{}"))
