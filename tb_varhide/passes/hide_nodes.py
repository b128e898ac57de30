"""Take out whole nodes: training ops, op types and single boxes, with the constants that only they use."""

from __future__ import annotations

import numpy as np

from tb_varhide.analysis.writes import Role
from tb_varhide.errors import VarhideError
from tb_varhide.graph.core import Flags
from tb_varhide.passes.draft import Draft


def hide_nodes(draft: Draft) -> None:
    analysis, graph, options = draft.analysis, draft.graph, draft.options
    training = analysis.roles[: len(graph)] != Role.FORWARD
    if options.hide_training and not training.all():
        draft.remove(training, "training ops")
    chosen = graph.flags(graph.with_op(options.hide_ops))
    for name in options.hide_boxes:
        chosen |= _box(draft, name)
    if chosen.any():
        draft.remove(chosen, "chosen ops")
        consumed = np.bincount(graph.sources[graph.is_data], minlength=len(graph)) > 0
        needed = (
            np.bincount(graph.sources[graph.is_data & ~draft.removed[graph.targets]], minlength=len(graph))
            > 0
        )
        draft.remove(graph.flags(graph.with_op(["Const"])) & consumed & ~needed, "chosen ops")


def _box(draft: Draft, name: str) -> Flags:
    graph, scopes = draft.graph, draft.analysis.scopes
    if scope := scopes.index.get(name):
        return scopes.nodes_under([scope])[: len(graph)]
    if name not in graph.index:
        raise VarhideError(f"cannot hide {name!r}: the graph has no such node or scope")
    return graph.flags([graph.index[name]])
