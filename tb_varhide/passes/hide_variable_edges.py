"""Hide the data edges that carry a variable out of its own layer, or out of the op that read it.

Left alone: `dense/kernel -> dense/MatMul`, and `dense_1/MatMul/ReadVariableOp -> dense_1/MatMul`.
Both stay inside one box, and without them its nodes would float loose.
"""

from __future__ import annotations

from bisect import bisect_left

from tb_varhide.model.graph import members
from tb_varhide.model.names import parent
from tb_varhide.model.variables import Variable
from tb_varhide.passes.draft import Draft


def hide_variable_edges(draft: Draft) -> None:
    if not draft.options.hide_variable_edges:
        return
    graph, names = draft.graph, draft.names
    edges = members(graph.is_data & graph.flags(draft.carriers)[graph.sources])
    computing = sorted(map(names.__getitem__, members(draft.analysis.flow.active[: len(graph)])))
    calls = {
        draft.scope_paths[call] for module in draft.folded if len(module.calls) > 1 for call in module.calls
    }
    own_nodes = {node for variable in draft.analysis.usage for node in variable.nodes}
    for edge, source, target in zip(
        edges, graph.sources[edges].tolist(), graph.targets[edges].tolist(), strict=True
    ):
        variable = draft.carriers[source]
        around, source_box, target_box = _fork(names[source], names[target])
        own = names[variable.nodes[0]]
        if source_box is None:
            continue  # from a node into the scope of its own name
        leaves_a_box = _holds_any(source_box, computing)
        is_own = source in own_nodes or names[source].startswith(own + "/")
        # Where each call fetches the variable anew, each fetch stays with its call.
        fetch = source if variable.is_handle and source in own_nodes else variable.nodes[0]
        leaves_layer = is_own and not (around + "/").startswith(_layer_path(draft, variable, fetch))
        if leaves_a_box or leaves_layer or target_box in calls or (not around and "/" in names[target]):
            draft.hidden[edge] = True
    draft.counts["variable edges"] = int(draft.hidden.sum())


def _layer_path(draft: Draft, variable: Variable, node: int) -> str:
    """The layer's new path and a slash; empty for the top level."""
    if variable.is_handle:
        path = draft.scope_paths[draft.moved_variables.get(node) or draft.analysis.layers.of(node)]
    else:
        path = parent(draft.names[node])
    return path + "/" if path else ""


def _holds_any(box: str, sorted_names: list[str]) -> bool:
    place = bisect_left(sorted_names, box + "/")
    return place < len(sorted_names) and sorted_names[place].startswith(box + "/")


def _fork(source: str, target: str) -> tuple[str, str | None, str | None]:
    """The scope where two names part, and the box within it that holds each."""
    ours, theirs = source.split("/"), target.split("/")
    depth = 0
    for a, b in zip(ours, theirs, strict=False):
        if a != b:
            break
        depth += 1
    source_box, target_box = (
        "/".join(parts[: depth + 1]) if depth < len(parts) else None for parts in (ours, theirs)
    )
    return "/".join(ours[:depth]), source_box, target_box
