"""The boxes and arrows that are visible for a set of options and open scopes."""

from __future__ import annotations

from collections import OrderedDict
from dataclasses import replace
from functools import cached_property
from threading import RLock

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.structure import Structure
from tb_varhide.collector import paused_collector
from tb_varhide.errors import VarhideError
from tb_varhide.passes import run_passes
from tb_varhide.passes.options import Options
from tb_varhide.view.model import Details, Hits, View
from tb_varhide.view.scene import Scene
from tb_varhide.view.stacks import boxes_of
from tb_varhide.view.state import ViewState

__all__ = ["View", "ViewState", "Viewer"]

_KEPT_SCENES = 4  # enough to flip a switch back at once


class Viewer:
    """One analysed graph, under any switches. Threads may share it."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._scenes: OrderedDict[Options, Scene] = OrderedDict()
        self._lock = RLock()

    def view(self, state: ViewState) -> View:
        with self._lock, paused_collector():
            return self._scene(self.options(state)).view(state)

    def details(self, state: ViewState) -> Details:
        with self._lock, paused_collector():
            scene = self._scene(self.options(state))
            entry = scene.stacks.locate(state.selected or "")
            if entry is None:
                raise VarhideError("the selection is hidden, or not in this graph")
            return scene.detailer.details(entry)

    def search(self, state: ViewState, query: str) -> Hits:
        with self._lock, paused_collector():
            return self._scene(self.options(state)).finder.search(query)

    def options(self, state: ViewState) -> Options:
        """The rewrite that the state's switches stand for."""
        follows_variables = state.hide_control == "variables" and not state.hide_variables
        options = Options(
            hide_variable_edges=state.hide_variables,
            hide_control="none" if follows_variables else state.hide_control,
            fold="auto" if state.fold else "never",
            fold_scopes=tuple(dict((*self.analysis.model.fold_scopes, *state.fold_scopes)).items())
            * state.fold,
            inline=not self.analysis.expansion_failure,
            hide_training=state.hide_training,
            hide_ops=tuple(sorted(set(state.hidden_ops))),
        )
        names = (name for key in state.hidden_boxes for name in self._original_names(key, options))
        return replace(options, hide_boxes=tuple(dict.fromkeys(names)))

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.analysis)

    def _original_names(self, key: str, options: Options) -> list[str]:
        kind, _, name = key.partition(":")
        scopes = self.analysis.scopes
        if kind in ("n", "s"):
            # A module's only call is folded into the box of its variables.
            modules = (m for m in self.analysis.families if m.calls == (scopes.index.get(name),))
            homes = [scopes.paths[m.home] for m in modules if options.fold != "never"]
            return [name, *homes] if name in self.analysis.graph.index or scopes.index.get(name) else []
        if kind == "m":
            modules = (m for m in self.analysis.families if scopes.paths[m.home] == name)
            return [scopes.paths[scope] for m in modules for scope in (m.home, *m.calls, *m.reentries)]
        with self._lock:
            scene = self._scene(options)
            picture, entry = scene.picture, scene.stacks.locate(key)
            boxes = [] if entry is None else boxes_of(entry)
            inner = picture.children(boxes[0]) if boxes and kind == "p" else boxes
            return [name for box in inner for name in self._original_names(picture.key(box), options)]

    def _scene(self, options: Options) -> Scene:
        if options not in self._scenes:
            self._scenes[options] = Scene(run_passes(self.analysis, options), self.structure)
            if len(self._scenes) > _KEPT_SCENES:
                self._scenes.popitem(last=False)
        self._scenes.move_to_end(options)
        return self._scenes[options]
