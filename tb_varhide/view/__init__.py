"""The boxes and arrows that are visible for a set of options and open scopes."""

from __future__ import annotations

from dataclasses import fields, replace
from functools import cached_property
from threading import RLock

from cachetools import LRUCache

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.structure import Structure
from tb_varhide.collector import paused_collector
from tb_varhide.errors import VarhideError
from tb_varhide.passes import run_passes
from tb_varhide.passes.options import Options, Switches
from tb_varhide.view.hidden import HiddenBox, hidden_by_choice, hidden_by_focus, stated_box
from tb_varhide.view.keys import Address, Of
from tb_varhide.view.model import Details, Hits, View
from tb_varhide.view.scene import Scene
from tb_varhide.view.state import ViewState
from tb_varhide.view.variable_details import name_of

__all__ = ["View", "ViewState", "Viewer"]

_KEPT_SCENES = 4  # enough to flip a switch back at once
_NOT_DRAWN = "the selection is hidden, or not in this graph"


class Viewer:
    """One analysed graph, under any switches. Threads may share it."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self._scenes: LRUCache[Options, Scene] = LRUCache(_KEPT_SCENES)
        self._lock = RLock()

    def view(self, state: ViewState) -> View:
        with self._lock, paused_collector():
            options, hidden_boxes = self._resolve(state)
            scene, key = self._scene(options), state.selected or ""
            if variables := self.structure.variables_for(key):
                # It is selected on the first op that takes it, unless a highlight gives it a box.
                is_lit = key == state.highlight and state.hide_variables
                node = Address(Of.NODE, self.analysis.graph.names[variables[0].nodes[0]]).key
                view = scene.view(replace(state, selected=None if is_lit else node))
                view = replace(view, variable=name_of(key, variables))
            else:
                view = scene.view(state)
            chosen = hidden_by_choice(scene.picture.draft, state, hidden_boxes)
            return replace(view, hidden=view.hidden + chosen + hidden_by_focus(view.breadcrumbs))

    def details(self, state: ViewState) -> Details:
        with self._lock, paused_collector():
            scene, key = self._scene(self.options(state)), state.selected or ""
            if self.structure.variables_for(key):
                return scene.detailer.of_variables(key)
            entry = scene.groups.locate(key)
            if entry is None:
                raise VarhideError(_NOT_DRAWN)
            return scene.detailer.details(entry)

    def search(self, state: ViewState, query: str) -> Hits:
        with self._lock, paused_collector():
            return self._scene(self.options(state)).finder.search(query)

    def key_to_hide(self, state: ViewState) -> str:
        """For `hidden_boxes`: it stands for just what the selected box holds now, whatever changes later."""
        with self._lock, paused_collector():
            box = self._scene(self.options(state)).hidden_box(state.selected or "")
            if box is None:
                raise VarhideError(_NOT_DRAWN)
            return box.key

    def options(self, state: ViewState) -> Options:
        """The rewrite that the state's switches stand for."""
        with self._lock:
            return self._resolve(state)[0]

    def has_scene_for(self, state: ViewState) -> bool:
        """Whether the state's switches are worked out, so that an answer takes little time and memory."""
        with self._lock:
            return self._switched(state) in self._scenes and not state.hidden_boxes

    @property
    def kept_scenes(self) -> int:
        return len(self._scenes)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.analysis)

    def _resolve(self, state: ViewState) -> tuple[Options, list[HiddenBox]]:
        """A plain key means its box in the picture that the keys before it have left."""
        options, boxes = self._switched(state), []
        for key in state.hidden_boxes:
            stated = stated_box(key, self.analysis, folded=options.fold != "never")
            box = stated or self._scene(options).hidden_box(key)
            if box and (box := box.within(self.analysis)) and (box.scopes or box.nodes):
                boxes.append(box)
                options = replace(
                    options,
                    hide_boxes=options.hide_boxes + box.scopes,
                    hide_nodes=options.hide_nodes + box.nodes,
                )
        return options, boxes

    def _switched(self, state: ViewState) -> Options:
        options = Options(
            **{switch.name: getattr(state, switch.name) for switch in fields(Switches)},
            hide_variable_edges=state.hide_variables,
            fold=state.fold if isinstance(state.fold, str) else "auto" if state.fold else "never",
            split_calls=state.fold not in (False, "never"),
            inline=not self.analysis.expansion_failure,
            hide_ops=tuple(sorted(self.analysis.graph.by_op.keys() & state.hidden_ops)),
        )
        folds = dict((*self.analysis.model.fold_scopes, *state.fold_scopes)) if state.fold else {}
        return replace(options, fold_scopes=tuple(folds.items()))

    def _scene(self, options: Options) -> Scene:
        if options not in self._scenes:
            self._scenes[options] = Scene(run_passes(self.analysis, options), self.structure)
        return self._scenes[options]
