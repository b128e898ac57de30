"""Each route parses its request and calls the catalog or a viewer, as frontend/src/protocol.ts says."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import PurePosixPath
from typing import Any, TypeVar

from tensorboard import plugin_util
from werkzeug import Request, Response

from tb_varhide import drawing, limits
from tb_varhide.errors import OutdatedError, VarhideError
from tb_varhide.model.binary_form import graph_bytes
from tb_varhide.plugin import Start
from tb_varhide.plugin.catalog import Catalog
from tb_varhide.plugin.drops import Drop
from tb_varhide.plugin.head_start import HeadStart
from tb_varhide.plugin.histograms import histograms_of
from tb_varhide.plugin.lane import Client
from tb_varhide.plugin.runs import Run, compared_run
from tb_varhide.plugin.shelf import AnalysedGraph, Identity, Question, Shelf
from tb_varhide.rewriting import rewrite_analyzed
from tb_varhide.sources import Source
from tb_varhide.sources.provider import ProviderSource
from tb_varhide.sources.writing import graph_text
from tb_varhide.view import Viewer, ViewState
from tb_varhide.view.model import to_json
from tb_varhide.view.state import parse_state

_T = TypeVar("_T")


class Routes:
    def __init__(self, context: Any, sources: Mapping[str, Source], start: Start | None) -> None:
        self._provider, self._multiplexer, self._start = context.data_provider, context.multiplexer, start
        self._catalog, self._shelf = Catalog(sources), Shelf()
        self._head_start = HeadStart(self._catalog, self._shelf, start)

    def page_is_loading(self, request: Request) -> None:
        self._head_start.take(self._logdir(request))

    def runs(self, request: Request) -> object:
        runs, start = self._catalog.runs(self._logdir(request)), self._start
        folds = {"foldScopes": start.fold_scopes} if start and start.fold_scopes else {}
        against = {"against": start.against} if start and start.against else {}
        return {
            "runs": [{"name": run.name, "version": run.version, "dropped": run.dropped} for run in runs],
            "start": start and {"run": start.run, "graph": start.graph} | folds | against,
        }

    def graphs(self, request: Request) -> object:
        run, client = self._run(request), Client(request.environ)
        found = self._shelf.parsed(run, self._identity(request, run), client)
        graphs = [
            {"name": entry.name, "kind": entry.kind, "nodes": entry.node_count} for entry in found.entries
        ]
        return {"graphs": graphs, "warnings": found.warnings}

    def view(self, request: Request) -> object:
        state, run = _state(request), self._run(request)

        def answer(graph: AnalysedGraph) -> object:
            view = to_json(graph.viewer.view(state))
            return {"graph": graph.name, "content": graph.content, "version": run.version, **view}

        question = Question(request.values.get("graph"), answer, _has_scene_for(state))
        return self._shelf.ask(run, self._identity(request, run), question, Client(request.environ))

    def details(self, request: Request) -> object:
        return self._ask_viewer(request, lambda viewer, state: to_json(viewer.details(state)))

    def search(self, request: Request) -> object:
        query = _required(request, "query")
        return self._ask_viewer(request, lambda viewer, state: to_json(viewer.search(state, query)))

    def hide(self, request: Request) -> object:
        return self._ask_viewer(request, lambda viewer, state: {"key": viewer.key_to_hide(state)})

    def sharing(self, request: Request) -> object:
        given = request.values
        part = given.get("filter", ""), given.get("shared") == "true", given.get("limit", type=int)
        return self._ask_drawn(request, lambda graph: graph.sharing.part(*part), attrgetter("has_sharing"))

    def histograms(self, request: Request) -> object:
        context, experiment = plugin_util.context(request.environ), plugin_util.experiment_id(request.environ)
        run, variable = _required(request, "run"), _required(request, "variable")
        return {"series": histograms_of(self._provider, context, experiment, run, variable)}

    def download(self, request: Request) -> Response:
        extension, state = request.values.get("format", "pbtxt"), _state(request)
        if extension not in ("pb", "pbtxt", "html"):
            raise VarhideError(f"the format is html, pb or pbtxt, not {extension!r}")

        style = drawing.style_of(
            request.values.get("direction", "down"), request.values.get("colourBy", "module")
        )
        name = _required(request, "run")

        def write(graph: AnalysedGraph) -> bytes:
            if extension == "html":
                return drawing.write_page(graph.viewer, state, name, style)
            graph_def = rewrite_analyzed(graph.viewer.analysis, graph.viewer.options(state)).graph_def
            return graph_bytes(graph_def) if extension == "pb" else graph_text(graph_def)

        headers = {"Content-Disposition": f"attachment; filename=graph.varhide.{extension}"}
        content = self._ask_drawn(request, write, is_quick=lambda _: False)
        return Response(content, mimetype="application/octet-stream", headers=headers)

    def upload(self, request: Request) -> object:
        drop, client = _received(request), Client(request.environ)
        runs: list[Run] = []
        problems: list[str] = []
        for candidates in self._shelf.queue(drop.size, drop, drop.candidates, client):
            failures = []
            for run in candidates:
                try:
                    self._shelf.parsed(run, self._shelf.identity(run, None, client), client)
                    runs.append(run)
                except VarhideError as error:
                    failures.append(str(error))
            if len(failures) == len(candidates):  # a logdir often has runs without a graph, too
                problems += failures[:1]
        if not runs:
            raise VarhideError(problems[0] if problems else "no file was sent")
        self._catalog.keep_drop(drop.content, drop.size, runs)
        return {"run": runs[0].name, "runs": [run.name for run in runs], "problems": problems}

    def _logdir(self, request: Request) -> ProviderSource:
        context, experiment = plugin_util.context(request.environ), plugin_util.experiment_id(request.environ)
        return ProviderSource(self._provider, context, experiment, multiplexer=self._multiplexer)

    def _run(self, request: Request) -> Run:
        logdir, against = self._logdir(request), request.values.get("against")
        run = self._catalog.run(logdir, _required(request, "run"))
        return run if against is None else compared_run(run, self._catalog.run(logdir, against))

    def _identity(self, request: Request, run: Run) -> Identity:
        self._head_start.yield_to_others()
        return self._shelf.identity(run, request.values.get("content"), Client(request.environ))

    def _ask_viewer(self, request: Request, answer: Callable[[Viewer, ViewState], _T]) -> _T:
        state = _state(request)
        return self._ask_drawn(request, lambda graph: answer(graph.viewer, state), _has_scene_for(state))

    def _ask_drawn(
        self,
        request: Request,
        answer: Callable[[AnalysedGraph], _T],
        is_quick: Callable[[AnalysedGraph], bool],
    ) -> _T:
        """What stands beside a picture must speak of the graph in that picture."""
        run = self._run(request)

        def checked(graph: AnalysedGraph) -> _T:
            if request.values.get("content", graph.content) != graph.content:
                raise OutdatedError(f"run {run.name!r} holds another graph by now")
            return answer(graph)

        question = Question(request.values.get("graph"), checked, is_quick)
        return self._shelf.ask(run, self._identity(request, run), question, Client(request.environ))


def _has_scene_for(state: ViewState) -> Callable[[AnalysedGraph], bool]:
    return lambda graph: graph.viewer.has_scene_for(state)


def _received(request: Request) -> Drop:
    is_form = request.mimetype == "multipart/form-data"
    name = request.args.get("name", "the drop" if is_form else None)  # `values` would read the body
    if name is None:
        raise VarhideError("the request lacks the parameter 'name'")
    if (request.content_length or 0) > limits.MAX_UPLOAD_BYTES:
        raise VarhideError(
            f"{name}: a dropped file can be up to {limits.MAX_UPLOAD_BYTES >> 20} MiB; "
            "open a larger one with tb-varhide show"
        )
    request.max_content_length = limits.MAX_UPLOAD_BYTES  # for a body that does not state its length
    if is_form:
        return Drop((file.filename or name, file.stream) for file in request.files.getlist("file"))
    return Drop([(PurePosixPath(name).name or "file", request.stream)])


def _required(request: Request, name: str) -> str:
    if name not in request.values:
        raise VarhideError(f"the request lacks the parameter {name!r}")
    return request.values[name]


def _state(request: Request) -> ViewState:
    return parse_state(request.values.get("state", "{}"))
