"""What the name of a type stands for, when the user asks to hide all that have it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tb_varhide.analysis import Analysis
from tb_varhide.model.graph import Flags
from tb_varhide.model.names import bare_op, leaf, stem
from tb_varhide.wording import near_matches


class OfType(NamedTuple):
    ops: list[int]  # nodes
    layers: list[int]  # scopes

    def nodes(self, analysis: Analysis) -> Flags:
        flags = analysis.graph.flags(self.ops)
        return flags | analysis.scopes.nodes_under(self.layers) if self.layers else flags


def calls_by_class(analysis: Analysis) -> dict[str, list[int]]:
    calls = defaultdict(list)
    for scope, module in analysis.program.calls.items():
        if module.class_name:
            calls[module.class_name].append(scope)
    return dict(calls)


def of_type(analysis: Analysis, name: str) -> OfType:
    """A class of layers or an op type; failing that, whatever is drawn under such a name.

    So `view` finds `aten::view`, and `Dropout` finds the scope `dropout_3` of a log that states no classes.
    """
    graph, classes = analysis.graph, calls_by_class(analysis)
    if name in classes or name in graph.by_op:
        layers = classes.get(name, [])
        within = set(layers)  # a layer graph's nodes have their class as their type
        return OfType(
            [n for n in graph.by_op.get(name, ()) if analysis.scopes.of_node[n] not in within], layers
        )
    if ops := graph.with_op(op for op in graph.by_op if bare_op(op) == name):
        return OfType(ops, [])
    if not (wanted := _plain(name)):
        return OfType([], [])
    ops = graph.with_op(op for op in graph.by_op if _plain(bare_op(op)) == wanted)
    alike = graph.with_op(op for op in graph.by_op if wanted in _plain(op))  # `add_3` is an `AddV2`
    ops += [node for node in alike if _plain(stem(leaf(analysis.program.places[node]))) == wanted]
    layers = [scope for own, calls in classes.items() if _plain(own) == wanted for scope in calls]
    leaves = {own for own in set(analysis.scopes.leaves) if _plain(stem(own)) == wanted}
    layers += [scope for scope, own in enumerate(analysis.scopes.leaves) if own in leaves]
    is_within = analysis.scopes.nodes_under(layers)
    return OfType([node for node in dict.fromkeys(ops) if not is_within[node]], list(dict.fromkeys(layers)))


def unknown_types(analysis: Analysis, names: Iterable[str]) -> list[str]:
    """A sentence for each name that matches nothing."""
    unknown = [name for name in dict.fromkeys(names) if not any(of_type(analysis, name))]
    known = [*calls_by_class(analysis), *map(bare_op, analysis.graph.by_op)] if unknown else []
    return [
        f"there is no op or layer of type {name!r} to hide{near_matches(name, known)}" for name in unknown
    ]


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
