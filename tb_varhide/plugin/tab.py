"""The tab as TensorBoard sees it: its name, its files and its routes."""

from __future__ import annotations

import json
import logging
import zlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any

from tensorboard.plugins import base_plugin
from werkzeug import Request, Response
from werkzeug.exceptions import HTTPException

from tb_varhide.errors import NotFoundError, OutdatedError, VarhideError
from tb_varhide.interruption import Abandoned

if TYPE_CHECKING:
    from tb_varhide.plugin import Start
    from tb_varhide.plugin.routes import Routes
    from tb_varhide.sources import Source

Application = Callable[[dict[str, Any], Any], Iterable[bytes]]

_STATIC = Path(__file__).with_name("static")
_CONTENT_TYPES = {".js": "text/javascript", ".css": "text/css", ".txt": "text/plain"}
_GET = ("GET", "HEAD")
# A state that is too long for a URL comes as a form.
_METHODS: dict[str, tuple[str, ...]] = {"upload": ("POST",)} | dict.fromkeys(
    ("runs", "graphs", "view", "details", "search", "hide", "sharing", "histograms", "download"),
    (*_GET, "POST"),
)
_STATUSES = {NotFoundError: 404, OutdatedError: 409}
_NOT_BUILT = """export function render() {
  document.body.textContent = "tb-varhide's front end is not built. Install Node.js, then reinstall.";
}"""


class VarhidePlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "varhide"

    def __init__(self, context: Any, sources: Mapping[str, Source], start: Start | None) -> None:
        self._arguments = (context, sources, start)
        self._routes: Routes | None = None
        self._lock = Lock()
        if core := (context.plugin_name_to_instance or {}).get("core"):
            _watch_front_page(core, self._page_is_loading)

    def is_active(self) -> bool:
        return True  # with no graph, the tab says how to log one and takes a dropped file

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(
            es_module_path="/static/index.js", tab_name="Varhide", disable_reload=True
        )

    def get_plugin_apps(self) -> dict[str, Application]:
        # Each file has a route of its own, so no request ever names a path.
        files = {path.name: path for path in _STATIC.glob("*") if path.suffix in _CONTENT_TYPES}
        apps = {f"/static/{name}": _application(_GET, _file_handler(path)) for name, path in files.items()}
        apps.setdefault(
            "/static/index.js",
            _application(_GET, lambda _: Response(_NOT_BUILT, mimetype="text/javascript")),
        )
        return apps | {
            f"/{name}": _application(methods, self._handler(name)) for name, methods in _METHODS.items()
        }

    def _loaded_routes(self) -> Routes:
        with self._lock:
            if self._routes is None:
                from tb_varhide.plugin.routes import Routes

                self._routes = Routes(*self._arguments)
            return self._routes

    def _page_is_loading(self, request: Request) -> None:
        with suppress(Exception):  # the tab's own request meets the same failure, and reports it
            self._loaded_routes().page_is_loading(request)

    def _handler(self, name: str) -> Callable[[Request], Response]:
        def handle(request: Request) -> Response:
            answer = getattr(self._loaded_routes(), name)(request)
            return answer if isinstance(answer, Response) else _json(answer)

        return handle


def _watch_front_page(core: Any, tell: Callable[[Request], None]) -> None:
    """Calls `tell` on a thread of its own whenever TensorBoard's page is fetched, and changes no answer.

    A plugin is otherwise first called when the shell has all but loaded. TensorBoard asks its core plugin
    for the page's route only after all plugins are made.
    """
    get_routes = core.get_plugin_apps

    def watched(serve: Application) -> Application:
        def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
            Thread(target=tell, args=[Request(dict(environ))], daemon=True).start()
            return serve(environ, start_response)

        return application

    core.get_plugin_apps = lambda: {
        path: watched(serve) if path == "/" else serve for path, serve in get_routes().items()
    }


def _application(methods: tuple[str, ...], handle: Callable[[Request], Response]) -> Application:
    def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        request = Request(environ)
        try:
            if request.method not in methods:
                raise VarhideError(f"this route takes {methods[0]}, not {request.method}")
            response = handle(request)
        except VarhideError as error:
            response = _json({"error": str(error)}, _STATUSES.get(type(error), 400))
        except Abandoned:
            response = _json({"error": "the connection was closed before the answer was ready"}, 400)
        except HTTPException as error:
            response = _json({"error": error.description}, 400)
        except Exception as error:
            logging.getLogger("tensorboard").exception("tb-varhide failed on %s", request.path)
            response = _json(
                {"error": f"tb-varhide failed: {error!r}. TensorBoard's log has the details."}, 500
            )
        finally:
            request.close()
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-cache"
        return response(environ, start_response)

    return application


def _json(value: object, status: int = 200) -> Response:
    return Response(json.dumps(value, separators=(",", ":")), status, mimetype="application/json")


def _file_handler(path: Path) -> Callable[[Request], Response]:
    def handle(request: Request) -> Response:
        content = path.read_bytes()
        response = Response(content, mimetype=_CONTENT_TYPES[path.suffix])
        response.set_etag(f"{zlib.crc32(content):x}-{len(content):x}")
        response.make_conditional(request)
        return response

    return handle
