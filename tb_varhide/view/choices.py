"""The types and boxes that the user hid, and the parts of the state that bring things back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.uses import Role
from tb_varhide.model.graph import Flags
from tb_varhide.model.kinds import Kind
from tb_varhide.passes.hide_nodes import named_nodes
from tb_varhide.passes.op_types import OfType, of_type, unknown_types
from tb_varhide.passes.options import Options
from tb_varhide.view.hidden import HiddenBox
from tb_varhide.view.model import Hidden
from tb_varhide.view.picture import Picture
from tb_varhide.wording import counted, listed


class Choices:
    def __init__(self, analysis: Analysis, types: Sequence[str], boxes: Sequence[HiddenBox]) -> None:
        self._analysis = analysis
        found = {name: of_type(analysis, name) for name in types}
        self.types = {name: some for name, some in found.items() if any(some)}
        self.unknown = unknown_types(analysis, [name for name in found if name not in self.types])
        self._boxes = {box.key: box for box in boxes}

    def added_to(self, options: Options) -> Options:
        """The rewrite that hides the same."""
        return replace(
            options,
            hide_ops=tuple(sorted(self.types)),
            hide_boxes=tuple(scope for box in self._boxes.values() for scope in box.scopes),
            hide_nodes=tuple(node for box in self._boxes.values() for node in box.nodes),
        )

    def listed(self) -> list[Hidden]:
        """One entry for each type and box, which brings back just that."""
        types = [Hidden(_text(name, some), self._undo([name], [])) for name, some in self.types.items()]
        return types + [Hidden(box.name, self._undo([], [key])) for key, box in self._boxes.items()]

    def showing(self, picture: Picture, node: int) -> Hidden | None:
        """The change of state that draws a node, and its name. None if no switch or choice hides it."""
        types = [name for name, nodes in self._of_types.items() if nodes[node]]
        keys = [key for key, nodes in self._in_boxes.items() if nodes[node]]
        texts, undo = [*types, *(self._boxes[key].name for key in keys)], self._undo(types, keys)
        for text, switch in _switches_that_hide(picture, node):
            texts.append(text)
            undo |= switch
        return Hidden(f"Show {listed(texts)}", undo) if texts else None

    def _undo(self, types: list[str], keys: list[str]) -> dict[str, Any]:
        undo = {"hiddenOps": [name for name in self.types if name not in types]} if types else {}
        return undo | ({"hiddenBoxes": [key for key in self._boxes if key not in keys]} if keys else {})

    @cached_property
    def _of_types(self) -> dict[str, Flags]:
        return {name: some.nodes(self._analysis) for name, some in self.types.items()}

    @cached_property
    def _in_boxes(self) -> dict[str, Flags]:
        analysis = self._analysis
        return {
            key: named_nodes(analysis, box.scopes, box.nodes, analysis.graph)
            for key, box in self._boxes.items()
        }


def _switches_that_hide(picture: Picture, node: int) -> list[tuple[str, dict[str, Any]]]:
    draft, analysis = picture.draft, picture.analysis
    if not (draft.removed[node] or picture.is_plumbing[node]):
        return []
    switches: list[tuple[str, dict[str, Any]]] = []
    if draft.options.hide_training:
        is_training = analysis.roles[node] != Role.FORWARD
        switches.append(
            ("training ops" if is_training else "plumbing and training ops", {"hideTraining": False})
        )
    if picture.is_carrier[node] and draft.options.hide_variable_edges:
        switches.append(("variable edges", {"hideVariables": False}))
    if analysis.kinds.has(node, Kind.WAIT) and draft.options.control_hiding != "none":
        switches.append(("control edges", {"hideControl": "none"}))
    return switches


def _text(name: str, found: OfType) -> str:
    counts = ((len(found.layers), "layer"), (len(found.ops), "op"))
    return f"{listed([counted(count, noun) for count, noun in counts if count])} of type {name}"
