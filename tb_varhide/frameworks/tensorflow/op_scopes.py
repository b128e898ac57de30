"""The scopes that TensorFlow itself opens within a layer, told by what they hold."""

from __future__ import annotations

from collections.abc import Container

from tb_varhide.frameworks.tensorflow import ops
from tb_varhide.model.expansion import Expansion
from tb_varhide.model.graph import Flags
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.names import stem
from tb_varhide.model.scopes import ROOT, Scopes

# Composite ops that give no op their scope's name, each with an op type that lies directly in its scope.
_UNNAMED = {"batchnorm": "Rsqrt", "moments": "SquaredDifference", "einsum": "Einsum"}
# Those that do, and apply weights under another name than that op's.
_NAMED = ("Tensordot", "embedding_lookup", "embedding_lookup_sparse", "separable_conv2d", "convolution")


class OpScopes(Container[int]):
    """It decides a scope when asked: most scopes of a large graph are never asked about."""

    def __init__(self, expansion: Expansion, scopes: Scopes, kinds: Kinds, stated: Container[int]) -> None:
        self._graph, self._calls, self._scopes, self._kinds = expansion.graph, expansion.calls, scopes, kinds
        self._stated = stated
        graph = expansion.graph
        variables = graph.flags(graph.with_op(ops.VARIABLES))
        self._variables = scopes.count(variables)
        self._applications = scopes.count(kinds.flags(Kind.APPLY))
        computes: Flags = ~kinds.flags(Kind.PASS | Kind.CONSTANT | Kind.SHAPE)
        self._computations = scopes.count(computes)
        self._decided = {ROOT: False}

    def __contains__(self, scope: object) -> bool:
        assert isinstance(scope, int)
        if scope not in self._decided:
            self._decided[scope] = scope not in self._stated and self._decide(scope)
        return self._decided[scope]

    def _decide(self, scope: int) -> bool:
        graph, scopes = self._graph, self._scopes
        name, namesake = stem(scopes.leaves[scope]), graph.index.get(scopes.paths[scope])
        if namesake is not None:
            op = graph.ops[namesake]
            if namesake in self._calls or op in ops.VARIABLES or self._kinds.has(namesake, Kind.WRITE):
                return True
            # An op's helpers are in a scope of its name. A user's layer may name its last op so too.
            is_helper = scopes.depths[scope] > 1 and self._applications[scope] <= 1
            is_default = name in _NAMED or op.lower().startswith(name.lower())
            is_apart = self._applications[scope] and not self._touches(namesake, scope)
            return (is_helper or is_default) and not (self._variables[scope] or is_apart)
        if self._variables[scope]:
            return False
        if not self._computations[scope]:
            return True
        around = graph.index.get(scopes.paths[scopes.parents[scope]])
        if around in self._calls:
            if any(label == scopes.leaves[scope] for label, _ in self._calls[around].functions):
                return True
        elif around is not None and scopes.parents[scope] in self:
            return True
        inside = {graph.ops[node] for node in scopes.nodes[scope]}
        return _UNNAMED.get(name) in inside or "Merge" in inside  # a loop or branch of TensorFlow 1

    def _touches(self, node: int, scope: int) -> bool:
        neighbours = (*self._graph.inputs[node], *self._graph.consumers[node])
        return any(self._scopes.contains(scope, self._scopes.of_node[other]) for other in neighbours)
