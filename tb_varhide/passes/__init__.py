"""The rewrites, one a file. They run in the order of `_PASSES`."""

from __future__ import annotations

from tb_varhide.analysis import Analysis
from tb_varhide.passes.bridge_gaps import bridge_gaps
from tb_varhide.passes.choose_folds import choose_folds
from tb_varhide.passes.draft import Draft, start_draft
from tb_varhide.passes.drop_gatherers import drop_gatherers
from tb_varhide.passes.hide_control_edges import hide_control_edges
from tb_varhide.passes.hide_nodes import hide_nodes
from tb_varhide.passes.hide_variable_edges import hide_variable_edges
from tb_varhide.passes.options import Options
from tb_varhide.passes.place_variables import place_variables
from tb_varhide.passes.rename import rename
from tb_varhide.passes.split_calls import split_calls

_PASSES = (
    place_variables,
    choose_folds,
    rename,
    split_calls,
    hide_variable_edges,
    hide_control_edges,
    hide_nodes,
    bridge_gaps,
    drop_gatherers,
)


def run_passes(analysis: Analysis, options: Options) -> Draft:
    draft = start_draft(analysis, options)
    for apply in _PASSES:
        apply(draft)
    return draft
