"""Give each loose variable a place in the layer that first uses it.

Loose are a trace's handles, which sit at the top level under flattened names, and a SavedModel's
variables, which sit outside the function that computes. All other variables stay where they are.
"""

from __future__ import annotations

from tb_varhide.model.scopes import ROOT
from tb_varhide.passes.draft import Draft


def place_variables(draft: Draft) -> None:
    if not draft.options.hide_variable_edges:
        return
    analysis = draft.analysis
    outside_the_model = draft.inlined and analysis.expansion.only_wraps
    for variable, usage in analysis.usage.items():
        first = (
            usage.forward[0].layer
            if usage.forward
            else _first_scoped_layer(draft, analysis.finder.taps(variable))
        )
        for node in variable.nodes:
            is_loose = outside_the_model or (variable.is_handle and "/" not in analysis.program.places[node])
            if is_loose and node < len(draft.graph) and (place := _drawn_scope(draft, first)) != ROOT:
                draft.moved_variables[node] = place


def _first_scoped_layer(draft: Draft, nodes: list[int]) -> int:
    return next(filter(None, map(draft.analysis.layers.of, sorted(nodes))), ROOT)


def _drawn_scope(draft: Draft, layer: int) -> int:
    """Where calls stay closed, the scopes inside their bodies do not exist."""
    analysis = draft.analysis
    if draft.inlined or not analysis.expansion.calls:
        return layer
    if analysis.expansion.only_wraps:
        return ROOT
    for scope in analysis.scopes.chain(layer):
        if analysis.graph.index.get(analysis.scopes.paths[scope]) in analysis.expansion.calls:
            layer = analysis.scopes.parents[scope]
    return layer
