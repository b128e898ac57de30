"""Where a backward pass starts. Users name scopes freely, so a name counts only if the graph bears it out."""

from __future__ import annotations

import struct

import numpy as np

from tb_varhide.frameworks.tensorflow import ops
from tb_varhide.model.graph import Flags, Graph, members, walk
from tb_varhide.model.names import stem
from tb_varhide.model.program import BackwardPass
from tb_varhide.model.scopes import ROOT, Scopes

# From the constant 1 that starts a backward pass to the Reshape in the gradient of a sum or mean.
_SEED_STEPS = frozenset({"Fill", "Identity", "Mul", "Neg", "RealDiv", "DivNoNan", "Reshape", "Cast", "Sum"})


def find_backward(graph: Graph, scopes: Scopes) -> BackwardPass:
    seeds = graph.with_op(filter(ops.is_gradient, graph.by_op))
    seeds += [node for node in graph.with_op(["Tile"]) if _spreads_a_one(graph, node)]
    named = [scope for scope, name in enumerate(scopes.leaves) if "grad" in name]
    roots, differentiated = _mirrors(graph, scopes, named)
    made = scopes.nodes_under(roots) | graph.flags(_recomputations(graph))
    if tapes := [scope for scope in named if stem(scopes.leaves[scope]) == "gradient_tape"]:
        seeds += _taped_seeds(graph, scopes, tapes)
        # A tape only takes what the forward pass read, so a scope that reads a variable is also a layer.
        reads = scopes.count(graph.flags(graph.with_op(["ReadVariableOp", *ops.VARIABLES])))
        evidence = scopes.count(graph.flags(seeds))
        made |= scopes.nodes_under(scope for scope in tapes if evidence[scope] and not reads[scope])
    return BackwardPass(seeds, members(made), differentiated)


def _mirrors(graph: Graph, scopes: Scopes, candidates: list[int]) -> tuple[set[int], list[int]]:
    """`tf.gradients` puts the gradient of op `x` in `<root>/x_grad`. Gives the roots, and those ops."""
    roots = set()
    differentiated = []
    at_top_level = scopes.count(np.arange(len(graph)) < len(graph.positions)).tolist()
    for scope in (scope for scope in candidates if stem(scopes.leaves[scope]).endswith("_grad")):
        path, slash = scopes.paths[scope].rpartition("_grad")[0], -1
        while at_top_level[scope] and (slash := path.find("/", slash + 1)) >= 0:
            if (forward := graph.index.get(path[slash + 1 :])) is not None:
                roots.add(scopes.index[path[:slash]])
                differentiated.append(forward)
                break
        else:  # a backward function repeats the names of another function's nodes
            roots.update([outer for outer in scopes.chain(scope) if scopes.leaves[outer] == "gradients"][:1])
    holds_variables = scopes.count(graph.flags(graph.with_op(ops.VARIABLES)))
    return {root for root in roots if root != ROOT and not holds_variables[root]}, differentiated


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

    def taking(nodes: list[int], op: str) -> list[int]:
        return [consumer for node in nodes for consumer in graph.consumers[node] if graph.ops[consumer] == op]

    tautologies = [node for node in graph.with_op(["Equal"]) if len(set(graph.inputs[node])) == 1]
    zeros = [
        choice
        for choice in taking(tautologies, "SelectV2")
        if all(graph.ops[source] == "Const" for source in graph.inputs[choice][1:])
    ]
    return taking(zeros + taking(zeros, "Cast"), "AddV2")


def _spreads_a_one(graph: Graph, tile: int) -> bool:
    """A loss ends in a sum or mean, whose gradient is Tile(Reshape(1))."""

    def back(node: int) -> tuple[int, ...]:
        if node != tile and graph.ops[node] not in _SEED_STEPS:
            return ()
        return graph.inputs[node][1:2] if graph.ops[node] == "Fill" else graph.inputs[node][:1]

    way = list(walk(tile, back))
    return len(way) > 2 and graph.ops[way[1]] == "Reshape" and _is_one(graph, way[-1], scalar=True)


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
