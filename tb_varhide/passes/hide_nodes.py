"""Take out whole nodes: training ops, op types and single boxes, with the constants that no other op uses."""

from __future__ import annotations

import numpy as np

from tb_varhide.analysis.writes import Role
from tb_varhide.errors import VarhideError
from tb_varhide.graph.core import Flags, Graph
from tb_varhide.passes.draft import Draft


def hide_nodes(draft: Draft) -> None:
    analysis, graph, options = draft.analysis, draft.graph, draft.options
    if options.hide_training:
        training, unused = analysis.roles[: len(graph)] != Role.FORWARD, _unused_constants(graph)
        if not (training | unused).all():
            draft.remove(training, "training ops")
            draft.remove(unused, "unused constants")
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


def _unused_constants(graph: Graph) -> Flags:
    """Such as the learning phase that Keras always makes. A plain Placeholder is an input, and stays."""
    has_consumer = np.bincount(graph.sources[graph.is_data], minlength=len(graph)) > 0
    defaults = graph.flags(graph.with_op(["PlaceholderWithDefault"])) & ~has_consumer
    needed = graph.sources[(graph.is_data & ~defaults[graph.targets]) | graph.is_control]
    unused: Flags = (defaults | graph.flags(graph.with_op(["Const"]))) & ~graph.flags(needed.tolist())
    return unused


def _box(draft: Draft, name: str) -> Flags:
    graph, scopes = draft.graph, draft.analysis.scopes
    if scope := scopes.index.get(name):
        return scopes.nodes_under([scope])[: len(graph)]
    if name not in graph.index:
        raise VarhideError(f"cannot hide {name!r}: the graph has no such node or scope")
    return graph.flags([graph.index[name]])
