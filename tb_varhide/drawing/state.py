"""The options of a rewrite as the tab's state, so that each means the same to `draw` as to `rewrite`."""

from __future__ import annotations

from dataclasses import fields

from tb_varhide.analysis import Analysis
from tb_varhide.errors import VarhideError
from tb_varhide.passes.options import Options, Switches
from tb_varhide.view import ViewState
from tb_varhide.wording import near_matches


def state_for(options: Options, depth: int | None, analysis: Analysis) -> ViewState:
    return ViewState(
        **{switch.name: getattr(options, switch.name) for switch in fields(Switches)},
        hide_variables=options.hide_variable_edges,
        fold=options.fold,
        hidden_ops=options.hide_ops,
        hidden_boxes=tuple(_box_key(name.strip("/"), analysis) for name in options.hide_boxes),
        depth=depth,
    )


def _box_key(name: str, analysis: Analysis) -> str:
    """The view passes over a key that it does not know, which suits an old link but would hide a typo."""
    if name in analysis.graph.index:
        return f"n:{name}"
    if analysis.scopes.index.get(name):
        return f"s:{name}"
    known = [*analysis.scopes.paths, *analysis.graph.names]
    raise VarhideError(f"there is no node or scope {name!r}{near_matches(name, known)}")
