"""Where a backward pass starts. Users name scopes freely, so a name counts only if the graph bears it out."""

from __future__ import annotations

import struct
from functools import cache

import numpy as np

from tb_varhide.frameworks.tensorflow import ops
from tb_varhide.model.graph import Flags, Graph, packed_members, walk
from tb_varhide.model.names import stem
from tb_varhide.model.program import BackwardPass
from tb_varhide.model.scopes import ROOT, Scopes

# From the constant 1 that starts a backward pass to the Reshape in the gradient of a sum or mean.
_SEED_STEPS = frozenset({"Fill", "Identity", "Mul", "Neg", "RealDiv", "DivNoNan", "Reshape", "Cast", "Sum"})


def find_backward(graph: Graph, scopes: Scopes) -> BackwardPass:
    seeds = graph.with_op(filter(ops.is_gradient, graph.by_op))
    seeds += _loss_gradients(graph)
    stem_of = cache(stem)
    named = {scope: stem_of(name) for scope, name in enumerate(scopes.leaves) if "grad" in name}
    # A backward pass only takes what the forward pass read, so a scope that reads a variable is also a layer.
    reads = scopes.count(graph.flags(graph.with_op(["ReadVariableOp", *ops.VARIABLES])))
    roots, likely_roots, differentiated = _mirrors(graph, scopes, named)
    roots |= {root for root in likely_roots if not reads[root]}
    made = scopes.nodes_under(roots) | graph.flags(_recomputations(graph))
    if tapes := [scope for scope, name in named.items() if name == "gradient_tape"]:
        seeds += _taped_seeds(graph, scopes, tapes)
        evidence = scopes.count(graph.flags(seeds))
        made |= scopes.nodes_under(scope for scope in tapes if evidence[scope] and not reads[scope])
    return BackwardPass(seeds, packed_members(made), differentiated, names_all=not tapes)


def _mirrors(graph: Graph, scopes: Scopes, stems: dict[int, str]) -> tuple[set[int], set[int], list[int]]:
    """`tf.gradients` puts the gradient of op `x` in `<root>/x_grad`.

    Gives the roots, the scopes that only their names make likely roots, and those ops.
    """
    roots, likely = set(), set()
    differentiated = []
    at_top_level = scopes.count(np.arange(len(graph)) < len(graph.positions)).tolist()
    holds_variables = scopes.count(graph.flags(graph.with_op(ops.VARIABLES)))
    mirrors = {scope: name for scope, name in stems.items() if name.endswith("_grad")}
    # Only a layer's first call holds its variables, so its later calls are known by the name.
    layers = {name for scope, name in mirrors.items() if holds_variables[scope]}
    for scope in (scope for scope, name in mirrors.items() if name not in layers):
        path, slash = scopes.paths[scope].rpartition("_grad")[0], -1
        while at_top_level[scope] and (slash := path.find("/", slash + 1)) >= 0:
            if (forward := graph.index.get(path[slash + 1 :])) is not None:
                roots.add(scopes.index[path[:slash]])
                differentiated.append(forward)
                break
        else:  # a backward function repeats the names of another function's nodes
            likely.update([outer for outer in scopes.chain(scope) if scopes.leaves[outer] == "gradients"][:1])
    return {root for root in roots if root != ROOT and not holds_variables[root]}, likely, differentiated


def _taped_seeds(graph: Graph, scopes: Scopes, tapes: list[int]) -> list[int]:
    """A tape makes its first gradient, a tensor of ones, outside its scope, and takes it inside."""
    inside = scopes.nodes_under(tapes)
    entering: Flags = graph.is_data & inside[graph.targets] & ~inside[graph.sources]
    entering &= graph.flags(graph.with_op(["Const", "Fill", "OnesLike"]))[graph.sources]
    edges = zip(graph.sources[entering].tolist(), graph.targets[entering].tolist(), strict=True)
    return [
        target
        for source, target in edges
        if _is_ones(graph, source) and all(inside[consumer] for consumer in graph.consumers[source])
    ]


def _recomputations(graph: Graph) -> list[int]:
    """`tf.recompute_grad` delays a layer's second run by adding `where(g == g, 0, nan)` to its inputs."""
    tautologies = [node for node in graph.with_op(["Equal"]) if len(set(graph.inputs[node])) == 1]
    zeros = [
        choice
        for choice in _taking(graph, tautologies, "SelectV2")
        if all(graph.ops[source] == "Const" for source in graph.inputs[choice][1:])
    ]
    return _taking(graph, zeros + _taking(graph, zeros, "Cast"), "AddV2")


def _loss_gradients(graph: Graph) -> list[int]:
    """A loss ends in a reduction, whose gradient spreads a 1: over all by Tile, or over the greatest."""

    def back(node: int) -> tuple[int, ...]:
        op, inputs = graph.ops[node], graph.inputs[node]
        return () if op not in _SEED_STEPS else inputs[1:2] if op == "Fill" else inputs[:1]

    def is_reshaped_one(node: int) -> bool:
        return graph.ops[node] == "Reshape" and _is_one(graph, list(walk(node, back))[-1], scalar=True)

    greatest = _taking(
        graph, _taking(graph, _taking(graph, graph.with_op(["Equal"]), "Cast"), "RealDiv"), "Mul"
    )
    spreaders = [*graph.with_op(["Tile"]), *greatest]
    return [node for node in spreaders if any(map(is_reshaped_one, graph.inputs[node]))]


def _taking(graph: Graph, nodes: list[int], op: str) -> list[int]:
    return [consumer for node in nodes for consumer in graph.consumers[node] if graph.ops[consumer] == op]


def _is_ones(graph: Graph, node: int) -> bool:
    if graph.ops[node] == "Fill":
        return any(_is_one(graph, value, scalar=True) for value in graph.inputs[node][1:])
    return graph.ops[node] == "OnesLike" or _is_one(graph, node, scalar=False)


def _is_one(graph: Graph, node: int, *, scalar: bool) -> bool:
    attrs = graph.definition(node).attr
    if (
        graph.ops[node] != "Const"
        or "value" not in attrs
        or (scalar and attrs["value"].tensor.tensor_shape.dim)
    ):
        return False
    tensor = attrs["value"].tensor
    return [*tensor.float_val, *tensor.double_val] == [1.0] or tensor.tensor_content == struct.pack("<f", 1)
