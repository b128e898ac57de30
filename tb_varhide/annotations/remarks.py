"""The annotations that are for people: what was hidden, and what is shared."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.annotations import keys
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.graph import members
from tb_varhide.passes.draft import Draft


def add_remarks(draft: Draft, definition: Callable[[int], NodeDef]) -> bool:
    """Gives whether there was anything to add."""
    graph, analysis = draft.graph, draft.analysis
    lists: dict[tuple[int, str], dict[str, None]] = defaultdict(dict)
    edges = members((graph.is_data | graph.is_control) & ~draft.kept_edges & ~draft.removed[graph.targets])
    for edge, source, target in zip(
        edges, graph.sources[edges].tolist(), graph.targets[edges].tolist(), strict=True
    ):
        if graph.is_control[edge]:
            lists[target, keys.CONTROL][draft.names[source]] = None
        elif variable := draft.carriers.get(source):
            own = variable.nodes[0]
            lists[target, keys.VARIABLES][variable.facts.name or draft.names[own]] = None
            if own < len(graph):
                lists[own, keys.USED_BY][draft.names[target]] = None
    if lists or draft.folded or draft.skipped:
        for node, remark in _sharing(draft):
            if node < len(graph):
                lists[node, keys.SHARING][remark] = None
    for (node, key), texts in lists.items():
        if not draft.removed[node]:
            definition(node).attr[key].list.s.extend([text.encode() for text in texts])

    stated = [
        (graph.index[name], facts) for name, facts in analysis.model.variables.items() if name in graph.index
    ]
    stated = [(node, facts) for node, facts in stated if VARIABLE_ATTR not in graph.definition(node).attr]
    for node, facts in stated:
        definition(node).attr[keys.FACTS].s = encode_facts(facts)
    return bool(lists or stated)


def _sharing(draft: Draft) -> Iterator[tuple[int, str]]:
    """For each op that applies a shared variable: which call it is in, or where else the variable is used."""
    analysis = draft.analysis
    scopes = analysis.scopes
    call_remarks = {}
    for module in analysis.families:
        why = f" (not folded: {draft.skipped[module]})" if module in draft.skipped else ""
        name = draft.tree.path(draft.tree.of_module.get(module) or int(draft.tree.of_scope[module.home]))
        for number, call in enumerate(module.calls if len(module.calls) > 1 else (), 1):
            call_remarks[call] = f"call {number} of {len(module.calls)} of {name}{why}"
    for usage in analysis.usage.values():
        layers = list(dict.fromkeys(use.layer for use in usage.forward))
        for use in usage.forward if usage.shared else ():
            calls = [call_remarks[s] for s in scopes.chain(scopes.of_node[use.node]) if s in call_remarks]
            if calls:
                yield use.node, calls[0]
            elif len(layers) == 1:
                yield use.node, f"its weights are applied {usage.computations} times in this scope"
            else:
                other = (
                    draft.scope_paths[layers[1] if use.layer == layers[0] else layers[0]] or "the top level"
                )
                more = f" and {len(layers) - 2} more" if len(layers) > 2 else ""
                yield use.node, f"shares weights with {other}{more}"
