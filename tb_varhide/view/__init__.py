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
from tb_varhide.report.diff import Differences
from tb_varhide.view.alerts import Alerts
from tb_varhide.view.choices import Choices
from tb_varhide.view.details import Detailer
from tb_varhide.view.hidden import stated_box
from tb_varhide.view.keys import Address, Of
from tb_varhide.view.model import Details, Hits, View
from tb_varhide.view.scene import Scene
from tb_varhide.view.search import Finder
from tb_varhide.view.sizes import Sizes
from tb_varhide.view.state import ViewState
from tb_varhide.view.variable_details import name_of

__all__ = ["View", "ViewState", "Viewer"]

_KEPT_SCENES = 4  # enough to flip a switch back at once
_NOT_DRAWN = "the selection is hidden, or not in this graph"


class Viewer:
    """One analysed graph, under any switches. Threads may share it."""

    def __init__(self, analysis: Analysis, differences: Differences | None = None) -> None:
        """`differences` lead from another model to this one, and are painted on it."""
        self.analysis, self.differences = analysis, differences
        self._scenes: LRUCache[Options, Scene] = LRUCache(_KEPT_SCENES)
        self._lock = RLock()

    def view(self, state: ViewState) -> View:
        with self._lock, paused_collector():
            (scene, choices), key = self.scene(state), state.selected or ""
            if not (variables := self.structure.variables_for(key)):
                return scene.view(state, choices)
            # It is selected on the first op that takes it, unless a highlight gives it a box.
            is_lit = key == state.highlight and state.hide_variables
            node = Address(Of.NODE, self.analysis.graph.names[variables[0].nodes[0]]).key
            view = scene.view(replace(state, selected=None if is_lit else node), choices)
            return replace(view, variable=name_of(key, variables))

    def details(self, state: ViewState) -> Details:
        with self._lock, paused_collector():
            (scene, choices), key = self.scene(state), state.selected or ""
            tree = scene.tree(choices)
            if self.structure.variables_for(key):
                return Detailer(tree, self.structure).of_variables(key)
            entry = scene.groups.locate(key)
            if entry is None or not tree.shows(entry):
                raise VarhideError(_NOT_DRAWN)
            return Detailer(tree, self.structure).details(entry)

    def search(self, state: ViewState, query: str) -> Hits:
        """The empty query finds nothing, and indexes some names. `at_least` then says that more are left."""
        with self._lock, paused_collector():
            scene, choices = self.scene(state)
            if not query:
                return Hits([], 0, at_least=not scene.index.prepare())
            return Finder(scene.index, scene.tree(choices).remainder, choices, self.structure).search(query)

    def key_to_hide(self, state: ViewState) -> str:
        """For `hidden_boxes`: it stands for just what the selected box holds now, whatever changes later."""
        with self._lock, paused_collector():
            box = self._scene(self._switched(state)).hidden_box(state.selected or "")
            if box is None:
                raise VarhideError(_NOT_DRAWN)
            return box.key

    def options(self, state: ViewState) -> Options:
        """The rewrite that the state stands for."""
        with self._lock:
            return self._choices(state).added_to(self._switched(state))

    def scene(self, state: ViewState) -> tuple[Scene, Choices]:
        """The scene of the state's switches, and what the state hides of it. For one thread at a time."""
        return self._scene(self._switched(state)), self._choices(state)

    def has_scene_for(self, state: ViewState) -> bool:
        """Whether the state's switches are worked out, so that an answer takes little time and memory."""
        with self._lock:
            return self._switched(state) in self._scenes

    @property
    def kept_scenes(self) -> int:
        return len(self._scenes)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.analysis)

    @cached_property
    def _sizes(self) -> Sizes:
        return Sizes(self.structure)

    @cached_property
    def _alerts(self) -> Alerts:
        return Alerts(self.structure)

    def _choices(self, state: ViewState) -> Choices:
        options, boxes = self._switched(state), []
        for key in state.hidden_boxes:
            stated = stated_box(key, self.analysis, folded=options.fold != "never")
            box = stated or self._scene(options).hidden_box(key)
            if box and (box := box.within(self.analysis)) and (box.scopes or box.nodes):
                boxes.append(box)
        return Choices(self.analysis, state.hidden_ops, boxes)

    def _switched(self, state: ViewState) -> Options:
        options = Options(
            **{switch.name: getattr(state, switch.name) for switch in fields(Switches)},
            hide_variable_edges=state.hide_variables,
            fold=state.fold if isinstance(state.fold, str) else "auto" if state.fold else "never",
            split_calls=state.fold not in (False, "never"),
            inline=not self.analysis.expansion_failure,
        )
        folds = dict((*self.analysis.model.fold_scopes, *state.fold_scopes)) if state.fold else {}
        return replace(options, fold_scopes=tuple(folds.items()))

    def _scene(self, options: Options) -> Scene:
        if options not in self._scenes:
            self._scenes[options] = Scene(
                run_passes(self.analysis, options),
                self.structure,
                self._sizes,
                self._alerts,
                self.differences,
            )
        return self._scenes[options]
