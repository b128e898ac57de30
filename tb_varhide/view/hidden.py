"""What the user hid: the parts that a hidden box stands for, and the list that brings things back."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass

from tb_varhide.analysis import Analysis
from tb_varhide.errors import VarhideError
from tb_varhide.model.graph import members
from tb_varhide.passes.summary import hidden_training
from tb_varhide.view.keys import Of, parse_key
from tb_varhide.view.model import Crumb, Hidden
from tb_varhide.view.picture import Picture
from tb_varhide.wording import counted

_PACKED = "h:"
_MOST_UNPACKED_BYTES = 64 << 20


@dataclass(frozen=True)
class HiddenBox:
    """A box as the user saw it. A switch gathers boxes anew, so its own key could come to mean another."""

    name: str
    scopes: tuple[str, ...] = ()  # by their original names
    nodes: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """It holds all of the above, so that a link does."""
        packed = zlib.compress(json.dumps(astuple(self), separators=(",", ":")).encode())
        return _PACKED + base64.urlsafe_b64encode(packed).decode().rstrip("=")

    def within(self, analysis: Analysis) -> HiddenBox:
        """Without what this graph lacks: the run may have logged another since."""
        scopes = tuple(name for name in self.scopes if analysis.scopes.index.get(name))
        return HiddenBox(
            self.name, scopes, tuple(name for name in self.nodes if name in analysis.graph.index)
        )


def stated_box(key: str, analysis: Analysis, *, folded: bool) -> HiddenBox | None:
    """What a key says by itself. None if it takes a picture to tell."""
    if key.startswith(_PACKED):
        return _unpacked(key.removeprefix(_PACKED))
    address = parse_key(key)
    if address is None or address.of not in (Of.NODE, Of.SCOPE, Of.MODULE):
        return None
    of, name, _ = address
    if of == Of.NODE:
        is_call = analysis.graph.index.get(name) in analysis.expansion.calls
        return HiddenBox(name, (name,) * is_call, (name,))
    scope, paths = analysis.scopes.index.get(name), analysis.scopes.paths
    # A module's only call is folded into the box of its variables.
    families = (
        f
        for f in analysis.families
        if (f.home == scope if of == Of.MODULE else folded and f.calls == (scope,))
    )
    return HiddenBox(name, (name, *(paths[s] for f in families for s in (f.home, *f.calls, *f.reentries))))


def drawn_box(picture: Picture, name: str, boxes: list[int]) -> HiddenBox:
    """All that `boxes` hold. A scope that lies within them goes whole, with what the switches leave out."""
    analysis, graph = picture.analysis, picture.graph
    inside = graph.flags(picture.nodes[slot] for slot in members(picture.slots_in(boxes)))
    drawn = graph.flags(picture.nodes) & ~picture.draft.removed
    outside = analysis.scopes.count(drawn & ~inside)
    whole: list[int] = []
    queue = list(boxes)
    for box in queue:
        module = picture.module(box)
        own = [*([module.home] if module else []), *picture.original_scopes(box)]
        fitting = [scope for scope in own if not outside[scope]]
        whole += fitting
        if picture.is_scope(box) and not (own and fitting == own):
            queue += picture.children(box)
    rest = members(inside & drawn & ~analysis.scopes.nodes_under(whole)[: len(graph)])
    paths = dict.fromkeys(analysis.scopes.paths[scope] for scope in whole)
    return HiddenBox(name, tuple(paths), tuple(graph.names[node] for node in rest))


def hidden_by_switches(picture: Picture) -> list[Hidden]:
    draft, graph = picture.draft, picture.graph
    present = ~draft.removed[graph.sources] & ~draft.removed[graph.targets]
    carried = int((draft.analysis.program.is_carrier[graph.sources] & graph.is_data & present).sum())
    control = int((graph.is_control & draft.hidden & present).sum())
    hidden = []
    if draft.options.hide_variable_edges and carried:
        hidden.append(Hidden(counted(carried, "variable edge"), {"hideVariables": False}))
    if control:
        hidden.append(Hidden(counted(control, "control edge"), {"hideControl": "none"}))
    plumbing = int(picture.is_plumbing.sum())
    of_plumbing = f"{counted(plumbing, 'op')} of plumbing" if plumbing else ""
    if training := ", ".join(filter(None, [hidden_training(draft), of_plumbing])):
        hidden.append(Hidden(training, {"hideTraining": False}))
    if draft.options.hide_variable_edges and (constants := int(picture.is_shared_constant.sum())):
        hidden.append(Hidden(f"edges of {counted(constants, 'shared constant')}", {"hideVariables": False}))
    return hidden


def hidden_by_focus(breadcrumbs: Sequence[Crumb]) -> list[Hidden]:
    return [Hidden(f"what lies outside {crumb.label}", {"focus": None}) for crumb in breadcrumbs[-1:]]


def _unpacked(text: str) -> HiddenBox:
    try:
        packed = base64.urlsafe_b64decode(text + "==")
        name, scopes, nodes = json.loads(zlib.decompressobj().decompress(packed, _MOST_UNPACKED_BYTES))
        return HiddenBox(str(name), tuple(map(str, scopes)), tuple(map(str, nodes)))
    except (ValueError, TypeError, RecursionError, zlib.error):
        raise VarhideError("a hidden box in the link is damaged; was the link cut short?") from None
