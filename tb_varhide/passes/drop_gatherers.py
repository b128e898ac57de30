"""Remove each NoOp whose every input was hidden or removed, and then those that only waited for it."""

from __future__ import annotations

import numpy as np

from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import members
from tb_varhide.model.kinds import Kind
from tb_varhide.passes.draft import Draft


def drop_gatherers(draft: Draft) -> None:
    graph = draft.graph
    gatherers = draft.of_kind(Kind.WAIT) & (graph.input_counts > 0) & ~draft.removed
    gatherers[graph.sources[graph.is_data]] = False
    if draft.inlined:  # nothing is left of a wrapping call but its control edges
        gatherers[list(draft.analysis.expansion.dissolved)] = True
    kept = draft.kept_edges
    waiting = np.bincount(graph.targets[kept], minlength=len(graph))
    queue = members(gatherers & (waiting == 0))
    if not queue:
        return
    between = kept & graph.is_control & gatherers[graph.sources] & gatherers[graph.targets]
    followers = Adjacency(len(graph), graph.sources[between], graph.targets[between])
    for node in queue:
        for follower in followers[node]:
            waiting[follower] -= 1
            if not waiting[follower]:
                queue.append(follower)
    draft.remove(graph.flags(queue), "gatherers")
