"""Take out whole nodes: training ops, types and single boxes, with the constants that no other op uses."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.flow import giving, taking
from tb_varhide.analysis.uses import Role
from tb_varhide.errors import VarhideError
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, Graph, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.op_types import of_type


def hide_training(draft: Draft) -> None:
    if not draft.options.hide_training:
        return
    training = draft.analysis.roles[: len(draft.graph)] != Role.FORWARD
    unused = _unused(draft, training)
    if not (training | unused).all():
        draft.remove(training, "training ops")
        draft.remove(unused, "unused ops")


def hide_chosen(draft: Draft) -> None:
    analysis, graph, options = draft.analysis, draft.graph, draft.options
    chosen = named_nodes(analysis, options.hide_boxes, options.hide_nodes, graph)
    for name in options.hide_ops:
        chosen |= of_type(analysis, name).nodes(analysis)[: len(graph)]
    if chosen.any():
        draft.remove(chosen, "chosen ops")
        needed = giving(graph, ~draft.removed)
        draft.remove(draft.of_kind(Kind.CONSTANT) & graph.is_consumed & ~needed, "chosen ops")


def _unused(draft: Draft, gone: Flags) -> Flags:
    """Constants and NoOps that no other op needs, and defaults such as Keras's learning phase."""
    graph = draft.graph
    has_default = draft.of_kind(Kind.INPUT) & taking(graph, draft.of_kind(Kind.CONSTANT))
    idle = draft.of_kind(Kind.CONSTANT | Kind.WAIT) | has_default
    waits = graph.is_control & ~draft.of_kind(Kind.CONSTANT)[graph.targets]  # in a loop, every constant does
    edges = (graph.is_data | waits) & ~gone[graph.sources] & ~gone[graph.targets]
    sources, targets = graph.sources[edges], graph.targets[edges]
    among_idle, touching = idle[sources] & idle[targets], idle[sources] != idle[targets]
    ends = [sources[among_idle], targets[among_idle]]
    neighbours = Adjacency(len(graph), np.concatenate(ends), np.concatenate(ends[::-1]))
    busy = spread(np.concatenate([sources[touching], targets[touching]]).tolist(), neighbours)
    unused: Flags = idle & ~busy
    return unused


def named_nodes(analysis: Analysis, boxes: Sequence[str], nodes: Sequence[str], graph: Graph) -> Flags:
    """Of `graph`: all in these scopes or nodes, and just these nodes."""
    scopes = analysis.scopes
    single = [*nodes, *(name for name in boxes if not scopes.index.get(name))]
    if absent := [name for name in single if name not in graph.index]:
        raise VarhideError(f"cannot hide {absent[0]!r}: the graph has no such node or scope")
    named = graph.flags(graph.index[name] for name in single)
    if whole := list(filter(None, map(scopes.index.get, boxes))):
        named |= scopes.nodes_under(whole)[: len(graph)]
    return named
