"""Tell apart the calls that share one scope, as tf-keras writes them. The flow decides, and no name."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from tb_varhide.analysis import Analysis
from tb_varhide.analysis.calls import Calls
from tb_varhide.analysis.paths import Paths
from tb_varhide.analysis.uses import Role
from tb_varhide.model.graph import walk
from tb_varhide.model.variables import Variable

Split = dict[int, int]  # node -> its call, from 0
# Between the module's name and the number of a call: within the module's box, and apart from it.
JOINTS = ("/call_", "_call_")


def split_calls(analysis: Analysis) -> dict[int, Split]:
    """For the outermost scopes that were entered several times. One whose flow does not tell is left out."""
    scopes, again = analysis.scopes, set[int]()
    for usage in analysis.usage.values():
        layers = Counter(use.layer for use in usage.forward) if usage.shared else {}
        again.update(scope for layer, count in layers.items() if count > 1 for scope in scopes.chain(layer))
    if not again:
        return {}
    calls, splits = Calls(analysis, Paths(analysis)), dict[int, Split]()
    for scope in sorted(again):
        is_free = not analysis.layers.is_op_scope(scope) and splits.keys().isdisjoint(scopes.chain(scope))
        if is_free and calls.entries(scope) > 1 and (split := _split(analysis, scope, calls.entries(scope))):
            splits[scope] = split
    return splits


def _split(analysis: Analysis, scope: int, count: int) -> Split:
    scopes = analysis.scopes
    inner = list(walk(scope, scopes.children.__getitem__))
    own = {node for variable in analysis.used_in[scope] for node in variable.nodes}
    inside = {n for s in inner for n in scopes.nodes[s] if analysis.roles[n] == Role.FORWARD} - own
    weights: dict[int, list[Variable]] = defaultdict(list)
    for weight in filter(lambda v: analysis.usage[v].kind == "weight", analysis.used_in[scope]):
        for use in analysis.usage[weight].forward:
            if use.node in inside:
                weights[use.node].append(weight)
    totals = Counter(weight for some in weights.values() for weight in some)
    split: Split = {}
    found = 0
    for flow in _flows(analysis, inside):
        uses = Counter(weight for node in flow for weight in weights.get(node, ()))
        if uses:
            # How many of the calls this flow holds, one after the other.
            held, *others = {uses[weight] * count / total for weight, total in totals.items()}
            dealt = {} if others or held % 1 else _dealt(analysis, flow, int(held))
            if not dealt:
                return {}
            split |= {node: found + call for node, call in dealt.items()}
            found += int(held)
    _adopt_the_rest(analysis, split, inside)
    return split


def _flows(analysis: Analysis, inside: set[int]) -> Iterator[list[int]]:
    """The sets of computations that are connected within the scope."""
    graph = analysis.graph
    left = {node for node in inside if analysis.flow.active[node]}
    for start in sorted(left):
        if start in left:
            flow = list(walk(start, lambda n: left.intersection(graph.inputs[n] + graph.consumers[n])))
            left.difference_update(flow)
            yield flow


def _dealt(analysis: Analysis, flow: list[int], count: int) -> Split:
    """Calls that feed each other: each kind of op is dealt out evenly, in the order of the flow."""
    if count == 1:
        return dict.fromkeys(flow, 0)
    graph = analysis.graph
    flow = sorted(flow, key=graph.depths.__getitem__)
    alike: dict[tuple[int, str], list[int]] = defaultdict(list)
    for node in flow:
        alike[analysis.layers.of(node), graph.ops[node]].append(node)
    even = (nodes for nodes in alike.values() if not len(nodes) % count)
    dealt = {node: place * count // len(nodes) for nodes in even for place, node in enumerate(nodes)}
    for node in flow:
        latest = max((dealt.get(source, 0) for source in graph.inputs[node]), default=0)
        if dealt.setdefault(node, latest) < latest:
            return {}
    return dealt


def _adopt_the_rest(analysis: Analysis, split: Split, inside: set[int]) -> None:
    """Reads, constants and sizes go with the call that takes them, or else with the one they come from."""
    graph = analysis.graph
    for neighbours in (graph.inputs, graph.consumers, graph.inputs):
        queue = sorted(split, key=split.__getitem__)
        for node in queue:
            for other in neighbours[node]:
                if other in inside and other not in split:
                    split[other] = split[node]
                    queue.append(other)
    # A function's call node belongs with its body.
    callers = analysis.expansion.caller
    for node in list(split):
        while (caller := callers.get(node, -1)) in inside and caller not in split:
            split[caller], node = split[node], caller
