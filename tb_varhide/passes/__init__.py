"""The rewrites, one a file. They run in the order of `_PASSES`."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from tb_varhide.analysis import Analysis
from tb_varhide.model.graph import Flags
from tb_varhide.passes.bridge_gaps import bridge_gaps
from tb_varhide.passes.choose_folds import choose_folds
from tb_varhide.passes.draft import Draft, start_draft
from tb_varhide.passes.drop_gatherers import drop_gatherers
from tb_varhide.passes.fold_calls import fold_calls
from tb_varhide.passes.hide_control_edges import hide_control_edges
from tb_varhide.passes.hide_nodes import hide_chosen, hide_training
from tb_varhide.passes.hide_variable_edges import hide_variable_edges
from tb_varhide.passes.options import Options
from tb_varhide.passes.place_variables import place_variables
from tb_varhide.passes.split_calls import split_calls

_PASSES = (
    place_variables,
    choose_folds,
    fold_calls,
    split_calls,
    hide_variable_edges,
    hide_control_edges,
    hide_training,
    hide_chosen,
    bridge_gaps,
    drop_gatherers,
)


def run_passes(analysis: Analysis, options: Options) -> Draft:
    draft = start_draft(analysis, options)
    for apply in _PASSES:
        apply(draft)
    return draft


def hidden_afterwards(draft: Draft, options: Options) -> Flags:
    """The further nodes that would go if the draft also hid the types and boxes of `options`."""
    later = replace(draft, options=options, removed=draft.removed.copy(), counts=Counter())
    hide_chosen(later)
    if later.counts:
        drop_gatherers(later)
    return later.removed & ~draft.removed
