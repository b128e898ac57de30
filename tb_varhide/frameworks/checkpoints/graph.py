"""A checkpoint as a graph: a scope for each module, and in it one node that takes the module's tensors.

encoder.fc.weight    ->  encoder/fc/weight    Weight
                         encoder/fc/holds     Holds, with the input encoder/fc/weight
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.builder import GraphBuilder, Node, Scope, Value, safe_name
from tb_varhide.frameworks.checkpoints import FRAMEWORK
from tb_varhide.frameworks.checkpoints.tensors import (
    Checkpoint,
    StoredTensor,
    equal_matrices,
    is_statistic,
    is_table,
)
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.names import join, leaf, outwards, parent
from tb_varhide.model.recording import Alias, BlindSpot, ModuleFacts, Recording, state_recording
from tb_varhide.model.stored import ModelGraph, VariableFacts, VariableKind
from tb_varhide.wording import counted, listed

_NO_FLOW = "weights alone do not show what is called, how often, or what else a module uses"
_MOST_NOTED = 3


def checkpoint_graph(checkpoint: Checkpoint) -> ModelGraph:
    if not checkpoint.tensors:
        raise VarhideError("it holds no tensor")
    tree = _Tree()
    for name, tensor in checkpoint.tensors.items():
        tree.add(name, tensor)
    tree.add_holders()
    graph_def = tree.builder.finish()
    for node, facts in tree.weights.values():
        node.definition.attr[VARIABLE_ATTR].s = encode_facts(facts)
    recording = Recording(
        FRAMEWORK,
        tuple(map(ModuleFacts, tree.modules)),
        blind_spots=(BlindSpot("", _NO_FLOW, may_use_any_weight=True),),
        notes=(*_likely_ties(checkpoint), *checkpoint.notes),
        aliases=tuple(tree.aliases),
    )
    state_recording(graph_def, recording)
    return ModelGraph(
        graph_def, kind="weights", variables={node.path: facts for node, facts in tree.weights.values()}
    )


class _Tree:
    def __init__(self) -> None:
        self.builder = GraphBuilder()
        self.weights: dict[StoredTensor, tuple[Node, VariableFacts]] = {}  # each under its first name
        self.modules: dict[str, int] = {}  # by path, each after the one that holds it
        self.aliases: list[Alias] = []
        self._scopes = {"": self.builder.root}
        self._held: dict[str, list[Value]] = defaultdict(list)

    def add(self, name: str, tensor: StoredTensor) -> None:
        *parts, own = map(safe_name, re.split(r"[./]", name, maxsplit=limits.MAX_SCOPE_DEPTH))
        if len(parts) == limits.MAX_SCOPE_DEPTH:
            raise VarhideError(f"the name {name[:60]!r} nests {limits.MAX_SCOPE_DEPTH} modules deep or more")
        path = "/".join(parts)
        for around in reversed(outwards(path)[:-1]):
            self.modules.setdefault(around, len(self.modules))
        if tensor in self.weights:
            self.aliases.append(Alias(join(path, own), f"V:{self.weights[tensor][1].name}"))
        else:
            facts = VariableFacts(name, tensor.shape, tensor.dtype, module=path, kind=_kind(name, tensor))
            self.weights[tensor] = (
                self.builder.add("Weight", [], [tensor.shape], self._scope(path), own),
                facts,
            )
        self._held[path].append(Value(self.weights[tensor][0]))

    def add_holders(self) -> None:
        for path, values in self._held.items():
            self.builder.add("Holds", values, [], self._scope(path), "holds")

    def _scope(self, path: str) -> Scope:
        """As in the graph of a live model, a list has no box, and its entries read `h.0`, `h.1`."""
        if path not in self._scopes:
            outer = parent(path)
            around = parent(outer) if leaf(path).isdigit() and not leaf(outer).isdigit() else outer
            name = path[len(around) :].lstrip("/").replace("/", ".")
            self._scopes[path] = self.builder.scope(name, self._scope(around), self.modules[path])
        return self._scopes[path]


def _kind(name: str, tensor: StoredTensor) -> VariableKind:
    return "state" if is_statistic(name) else "other" if is_table(tensor) else "weight"


def _likely_ties(checkpoint: Checkpoint) -> Iterator[str]:
    groups = list(equal_matrices(checkpoint))
    for names in groups[:_MOST_NOTED]:
        how_often = "twice" if len(names) == 2 else f"{len(names):,} times"
        guess = f"likely a tie that was saved {how_often}"
        yield f"{listed(names)} are equal where sampled: {guess}. Each is counted."
    if rest := groups[_MOST_NOTED:]:
        yield f"The same goes for {counted(len(rest), 'more set')} of matrices."
