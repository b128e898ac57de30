"""Keep the paths that ran through removed nodes: `a -> (Cast) -> b` becomes `a -> b`."""

from __future__ import annotations

from tb_varhide.model.graph import members, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.passes.draft import Draft


def bridge_gaps(draft: Draft) -> None:
    graph, removed = draft.graph, draft.removed
    drawn = graph.is_data & ~draft.hidden
    origins: dict[int, dict[tuple[int, int], None]] = {}

    def inputs(node: int) -> list[tuple[int, int]]:
        edges = zip(graph.edges_into(node), graph.tensors_into(node), strict=True)
        return [tensor for edge, tensor in edges if drawn[edge]]

    def further_back(node: int) -> list[int]:
        return [] if node in origins else [source for source, _ in inputs(node) if removed[source]]

    gaps = members(drawn & removed[graph.sources] & ~removed[graph.targets])
    bridges: dict[tuple[int, int, int], None] = {}
    for gone, target in sorted(zip(graph.sources[gaps].tolist(), graph.targets[gaps].tolist(), strict=True)):
        if gone not in origins:
            found: dict[tuple[int, int], None] = {}
            for node in walk(gone, further_back):
                found.update(origins.get(node) or dict.fromkeys(t for t in inputs(node) if not removed[t[0]]))
            origins[gone] = found
        # A constant belongs to the op that is gone, and is no path through it.
        bridges.update(
            {
                (s, port, target): None
                for s, port in origins[gone]
                if s != target and not draft.analysis.kinds.has(s, Kind.CONSTANT)
            }
        )
    draft.bridges = list(bridges)
