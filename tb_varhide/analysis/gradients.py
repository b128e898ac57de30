"""The backward pass. Users rename its scopes, so a name counts only where the graph bears it out."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tb_varhide.analysis import ops
from tb_varhide.analysis.flow import Flow
from tb_varhide.model.graph import Flags, Graph, members, spread
from tb_varhide.model.names import stem
from tb_varhide.model.scopes import ROOT, Scopes

_LONGEST_SEED_PATH = 24


@dataclass(frozen=True)
class Backward:
    reached: Flags  # gradients, and all that is computed from them
    named: Flags  # the nodes in scopes that TensorFlow opened for gradients
    differentiated: list[int]  # forward nodes that have such a scope of their own


def find_backward(flow: Flow) -> Backward:
    graph = flow.graph
    roots, differentiated = _gradient_scopes(graph, flow.scopes)
    named = flow.scopes.nodes_under(roots)
    # A forward loop stores values for its gradient, under the gradient's name, and stays forward.
    walls = flow.is_carrier | graph.flags(graph.with_op(ops.GRADIENT_STORES))
    # An optimized graph keeps one of equal constants or shapes, and that one may be the gradient's.
    walls |= graph.flags(differentiated) & ~named
    from_values = (flow.active | flow.weighted) & ~graph.flags(graph.with_op(ops.SHAPE_READERS))
    seeds = members(named & from_values & ~walls) + ops.nodes_where(graph, ops.is_gradient_op)
    seeds += [node for node in graph.with_op(["Tile"]) if _spreads_a_one(graph, node)]
    reached = spread(seeds, graph.consumers, walls)
    if roots and (
        calls := _with_results(flow, set(_calls_on_gradients(flow, reached & ~named, ~reached)), named)
    ):
        walls = walls | (flow.scopes.nodes_under(calls) & ~named)
        reached = spread(seeds, graph.consumers, walls)
    if readers := _slot_readers(flow, reached):
        reached |= spread(readers, graph.consumers, walls | reached)
    return Backward(reached | (named & ~flow.is_carrier), named, differentiated)


def _slot_readers(flow: Flow, reached: Flags) -> list[int]:
    """Adam writes the gradient to a slot and reads it back: the gradient passes through the variable."""
    graph = flow.graph
    writes = graph.flags(ops.nodes_where(graph, ops.is_write))
    read_back = graph.is_control & (writes & reached)[graph.sources] & flow.is_carrier[graph.targets]
    if not read_back.any():
        return []
    in_model = flow.feeding(flow.active & ~reached & ~writes, reached)
    weights = {variable for node, variable in flow.carriers.items() if in_model[node]}
    reads = (read for read in graph.targets[read_back].tolist() if flow.carriers[read] not in weights)
    onward = spread(reads, graph.consumers, walls=~flow.is_carrier)
    taken = graph.is_data & onward[graph.sources] & ~flow.is_carrier[graph.targets]
    readers: list[int] = graph.targets[taken].tolist()
    return readers


def _gradient_scopes(graph: Graph, scopes: Scopes) -> tuple[set[int], list[int]]:
    """`tf.gradients` puts the gradient of op `x` in `<root>/x_grad`; a tape puts it in `gradient_tape`."""
    roots = set()
    differentiated = []
    at_top_level = scopes.count(np.arange(len(graph)) < len(graph.positions)).tolist()
    for scope in [scope for scope, name in enumerate(scopes.leaves) if "grad" in name]:
        name = stem(scopes.leaves[scope])
        if name == "gradient_tape":
            roots.add(scope)
        elif name.endswith("_grad"):
            path, slash = scopes.paths[scope].rpartition("_grad")[0], -1
            while at_top_level[scope] and (slash := path.find("/", slash + 1)) >= 0:
                if (forward := graph.index.get(path[slash + 1 :])) is not None:
                    roots.add(scopes.index[path[:slash]])
                    differentiated.append(forward)
                    break
            else:  # a backward function repeats the names of another function's nodes
                roots.update(outer for outer in scopes.chain(scope) if scopes.leaves[outer] == "gradients")
    # A scope that holds a model's variables is the user's, whatever it is called.
    holds_variables = scopes.count(graph.flags(graph.with_op(ops.VARIABLES)))
    return {root for root in roots if root != ROOT and not holds_variables[root]}, differentiated


def _spreads_a_one(graph: Graph, tile: int) -> bool:
    """A loss ends in a sum or mean, whose gradient is Tile(Reshape(1))."""
    node = tile
    for step in range(_LONGEST_SEED_PATH):
        if not graph.inputs[node]:
            break
        node = graph.inputs[node][1 if graph.ops[node] == "Fill" and len(graph.inputs[node]) > 1 else 0]
        if step == 0 and graph.ops[node] != "Reshape":
            break
        if graph.ops[node] == "Const":
            return _is_one(graph, node)
        if graph.ops[node] not in ops.GRADIENT_SEED_STEPS:
            break
    return False


def _is_one(graph: Graph, constant: int) -> bool:
    attrs = graph.definition(constant).attr
    if "value" not in attrs or attrs["value"].tensor.tensor_shape.dim:
        return False
    tensor = attrs["value"].tensor
    return [*tensor.float_val, *tensor.double_val] == [1.0] or tensor.tensor_content == struct.pack("<f", 1)


def _calls_on_gradients(flow: Flow, suspects: Flags, forward: Flags) -> Iterator[int]:
    """Scopes that call the model again on something made from a gradient, as adversarial training does."""
    graph, scopes = flow.graph, flow.scopes
    applications = [
        (node, (flow.carriers[source], graph.ops[node]))
        for node in ops.nodes_where(graph, ops.is_layer_op)
        if suspects[node] or forward[node]
        for source in graph.inputs[node]
        if source in flow.carriers
    ]
    first_call = {application: node for node, application in reversed(applications) if forward[node]}
    for node, application in applications:
        if suspects[node] and application in first_call:
            call, again, first = ROOT, scopes.of_node[node], scopes.of_node[first_call[application]]
            while ROOT not in (again, first) and stem(scopes.leaves[again]) == stem(scopes.leaves[first]):
                call = again
                again, first = scopes.parents[again], scopes.parents[first]
                if again == first:
                    break
            if call != ROOT:
                yield call


def _with_results(flow: Flow, calls: set[int], named: Flags) -> set[int]:
    """Gradient checkpointing calls the model again too, but only the gradient takes what that call makes."""
    if not calls:
        return calls
    graph, scopes = flow.graph, flow.scopes
    outputs = [node for node in graph.with_op(["Identity", "_Retval"]) if not graph.consumers[node]]
    results = graph.flags(outputs + graph.with_op(ops.REDUCTIONS)) & ~named & ~scopes.nodes_under(calls)
    needed = scopes.count(spread(members(results), graph.inputs, walls=named | flow.is_carrier))
    return {call for call in calls if needed[call]}
