"""The public functions that show a model. docs/python-api.md describes them."""

from __future__ import annotations

import atexit
import html
import logging
import os
import sys
import time
import warnings
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tb_varhide import drawing, limits
from tb_varhide.api import as_names, load_graph
from tb_varhide.capture import graph_up_to_failure
from tb_varhide.drawing import ColourBy, Direction
from tb_varhide.errors import VarhideError
from tb_varhide.model.stored import ModelGraph
from tb_varhide.passes.op_types import unknown_types
from tb_varhide.passes.options import ControlHiding, Folding, Options
from tb_varhide.plugin import Start
from tb_varhide.plugin.server import PortError, Server
from tb_varhide.report.diff import Differences, comparison_of
from tb_varhide.rewriting import analyze_original
from tb_varhide.sources import GraphEntry, Source, open_source
from tb_varhide.sources.messages import errors_at
from tb_varhide.sources.source import ONLY_RUN, FileSource
from tb_varhide.view import Viewer
from tb_varhide.whole_files import replace_file

# Each holds its model, and a cell may be run many times.
_MOST_SERVERS = 8
_servers: dict[int, Server] = {}  # by port, the oldest first


@dataclass(frozen=True)
class Picture:
    """What `draw` gives without a path. Left last in a notebook cell, it displays itself."""

    svg: str = field(repr=False)
    html: str | None = field(default=None, repr=False)  # the page, if the picture is interactive

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_html_(self) -> str:
        if self.html:
            # All of the page is in the cell's output, so it is saved with the notebook.
            return (
                f'<iframe srcdoc="{html.escape(self.html)}" sandbox="allow-scripts allow-downloads" '
                'title="The model" style="width: 100%; height: 640px; border: 1px solid #8884"></iframe>'
            )
        # A notebook cuts a wide SVG off, but scales this to fit.
        return f'<img src="data:image/svg+xml,{quote(self.svg)}" alt="The model" style="max-width: 100%">'


def draw(
    source: Any,
    path: str | os.PathLike[str] | None = None,
    example_inputs: Any = None,
    *,
    depth: int | None = None,
    scope: str | None = None,
    open: Iterable[str] = (),
    closed: Iterable[str] = (),
    title: str | None = None,
    notes: bool = True,
    direction: Direction = "down",
    wrap: bool = True,
    colour_by: ColourBy = "module",
    interactive: bool = False,
    partial: bool = False,
    hide_variable_edges: bool = True,
    hide_control: ControlHiding | None = None,
    fold: Folding = "auto",
    fold_scopes: Mapping[str, str] | None = None,
    hide_training: bool = True,
    hide_ops: Iterable[str] = (),
    hide_boxes: Iterable[str] = (),
    run: str | None = None,
    tag: str | None = None,
    graph: str | None = None,
    signature: str | None = None,
) -> Picture | None:
    """The tab's picture of what `inspect` takes or `diff` gives: as a file, or returned."""
    style = drawing.style_of(direction, colour_by, title, wrap=wrap, notes=notes)
    if depth is not None and depth not in range(limits.MAX_SCOPE_DEPTH + 1):
        raise VarhideError(f"depth must be a whole number from 0 to {limits.MAX_SCOPE_DEPTH}, not {depth!r}")
    to_open, to_close = as_names(open), as_names(closed)
    if not all(isinstance(name, str) for name in ("" if scope is None else scope, *to_open, *to_close)):
        raise VarhideError("scope, open and closed take the names of boxes or of classes, as text")
    if not isinstance(path, str | os.PathLike | None):
        raise VarhideError("the second argument is the file to write; give inputs as example_inputs=")
    options = Options(
        hide_variable_edges=hide_variable_edges,
        hide_control=hide_control,
        fold=fold,
        fold_scopes=tuple((fold_scopes or {}).items()),
        hide_training=hide_training,
        hide_ops=as_names(hide_ops),
        hide_boxes=as_names(hide_boxes),
    )
    format = "svg" if path is None else drawing.format_of(os.fspath(path))
    if interactive and path is not None and format != "html":
        raise VarhideError(f"{os.fspath(path)}: the name of an interactive picture must end in .html")
    if isinstance(source, Differences):
        viewer, name = Viewer(comparison_of(source).new.analysis, source), "What changed"
    else:
        try:
            model = load_graph(source, example_inputs, run=run, tag=tag, graph=graph, signature=signature)
        except VarhideError as error:
            if not partial:
                raise
            model = graph_up_to_failure(source, example_inputs, error)
            warnings.warn(f"drawn only up to where it fails: {error}", stacklevel=2)
        viewer, name = Viewer(analyze_original(model)), drawing.name_of(source)
    state = drawing.state_for(options, depth, viewer.analysis)
    state = drawing.framed(viewer, state, scope, to_open, to_close)
    troubles = unknown_types(viewer.analysis, options.hide_ops)
    picture = drawing.file_of(viewer, state, format, name, style, troubles.append)
    for trouble in troubles:
        warnings.warn(trouble, stacklevel=2)
    if path is None:
        page = drawing.write_page(viewer, state, name, style).decode() if interactive else None
        return Picture(picture.decode(), page)
    with errors_at(os.fspath(path)):
        replace_file(Path(os.path.realpath(path)), picture)
    return None


def show(
    source: Any,
    example_inputs: Any = None,
    *,
    fold_scopes: Mapping[str, str] | None = None,
    port: int | None = None,
    height: int | None = None,
    block: bool | None = None,
    run: str | None = None,
    tag: str | None = None,
    graph: str | None = None,
    signature: str | None = None,
) -> None:
    """Open the tab on whatever `inspect` takes: under the cell of a notebook, or else in a browser.

    In a script it waits for Ctrl-C, unless `block` is false.
    """
    from tensorboard import notebook
    from tensorboard.plugins.core.core_plugin import CorePluginLoader

    if port is not None and port not in range(1 << 16):
        raise VarhideError(f"port must be a whole number from 0 to 65535, not {port!r}")
    sources, start = _offer(
        source, example_inputs, tuple((fold_scopes or {}).items()), run, tag, graph, signature
    )
    if port in _servers or len(_servers) == _MOST_SERVERS:
        _servers.pop(port if port and port in _servers else next(iter(_servers))).stop()
    logging.getLogger("tensorboard").addFilter(_is_worth_telling)
    try:
        # With no other tab, TensorBoard opens on ours, which a notebook's frame has no way to ask for.
        server = Server(sources, start, port, [CorePluginLoader()])
    except PortError as error:
        raise VarhideError(f"{error}; choose another with port=") from None
    _servers[server.port] = server

    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        notebook.display(server.port, height)
    else:
        print(server.url, flush=True)
        server.open_browser()
    is_interactive = shell is not None or hasattr(sys, "ps1") or sys.flags.interactive
    if not is_interactive if block is None else block:
        print("TensorBoard is running; Ctrl-C stops it", file=sys.stderr)
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
        _servers.pop(server.port).stop()


def _offer(
    source: Any, example_inputs: Any, folds: tuple[tuple[str, str], ...], *choice: str | None
) -> tuple[dict[str, Source], Start | None]:
    """All the graphs that the tab offers, and the one that it opens on."""
    if isinstance(source, Differences):
        comparison = comparison_of(source)
        sides = {"old": comparison.old, "new": comparison.new}
        runs = {name: _in_memory(name, side.analysis.model) for name, side in sides.items()}
        return runs, Start("new", None, folds, against="old")
    if isinstance(source, str | os.PathLike):
        opened = open_source(source)
        label = drawing.name_of(opened.name)
        if len(opened.runs()) > 1 and not (folds or any(choice)):
            return {label: opened}, None
        entry = opened.select(*choice)
    else:
        label = drawing.name_of(source)
        opened = _in_memory(label, load_graph(source, example_inputs))
        entry = opened.select()
    return {label: opened}, Start(
        label if entry.run == ONLY_RUN else f"{label}/{entry.run}", entry.name, folds
    )


def _in_memory(label: str, model: ModelGraph) -> Source:
    entry = GraphEntry(ONLY_RUN, "graph", model.kind, len(model.graph_def.node), lambda: model)
    return FileSource(label, [entry])


def _is_worth_telling(record: logging.LogRecord) -> bool:
    """TensorBoard's page asks for a plugin that we left out, and its warning would land in a cell."""
    return "/data/plugin/hparams/" not in record.getMessage()


@atexit.register
def _stop_servers() -> None:
    for server in _servers.values():
        server.stop()
