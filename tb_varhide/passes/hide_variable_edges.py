"""Hide the data edges that carry a variable out of its own layer, or out of the op that read it.

Left alone: `dense/kernel -> dense/MatMul`, and `dense_1/MatMul/ReadVariableOp -> dense_1/MatMul`.
Both stay inside one box, and without them its nodes would float loose.
"""

from __future__ import annotations

import numpy as np

from tb_varhide.model.graph import Flags, Ints
from tb_varhide.model.scopes import ROOT
from tb_varhide.passes.draft import Draft
from tb_varhide.passes.tree import NO_BOX


def hide_variable_edges(draft: Draft) -> None:
    if not draft.options.hide_variable_edges:
        return
    graph, tree = draft.graph, draft.tree
    edges = np.flatnonzero(graph.is_data & graph.flags(draft.carriers)[graph.sources])
    sources, targets = graph.sources[edges], graph.targets[edges]
    around, source_box, target_box = tree.fork(tree.node_scopes[sources], tree.node_scopes[targets])

    active = draft.analysis.flow.active[: len(graph)]
    computing = tree.count(active) > np.bincount(
        tree.node_scopes[active & tree.is_namesake], minlength=len(tree)
    )
    leaves_a_box = (source_box != NO_BOX) & computing[source_box]
    calls = [tree.of_scope[call] for module in draft.folded if len(module.calls) > 1 for call in module.calls]
    enters_a_box = np.isin(target_box, calls) | ((around == ROOT) & (tree.around_node[targets] != ROOT))
    enters_its_namesake = tree.is_namesake[sources] & (source_box == NO_BOX) & (around != ROOT)
    leaving = leaves_a_box | enters_a_box | _leaves_its_layer(draft, sources, around)
    draft.hidden[edges[leaving & ~enters_its_namesake]] = True
    draft.counts["variable edges"] = int(draft.hidden.sum())


def _leaves_its_layer(draft: Draft, sources: Ints, around: Ints) -> Flags:
    """Of edges from these carriers, within these boxes. A read elsewhere has left the layer already."""
    tree = draft.tree
    variables = [draft.carriers[source] for source in sources.tolist()]
    firsts = np.array([variable.nodes[0] for variable in variables], np.intp)
    is_own = draft.graph.flags(n for v in set(variables) for n in v.nodes if n < len(draft.graph))[sources]
    homes = tree.node_scopes[firsts]
    is_its_read = tree.is_namesake[firsts] & (tree.fork(homes, tree.node_scopes[sources]).around == homes)

    layers = tree.around_node[firsts]
    # Where each call fetches the variable anew, each fetch stays with its call.
    for edge, fetch in enumerate(np.where(is_own, sources, firsts).tolist()):
        if variables[edge].is_handle:
            layers[edge] = tree.of_scope[draft.moved_variables.get(fetch) or draft.analysis.layers.of(fetch)]
    leaves: Flags = (is_own | is_its_read) & (tree.fork(layers, around).around != layers)
    return leaves
