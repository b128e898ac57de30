"""The one dataflow: forward, what each value is made from; backward, what it feeds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from tb_varhide.model.graph import Flags, Graph, members, packed_members, spread
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program


@dataclass(frozen=True)
class Flow:
    """Flags by node. A value that has none of the first four is a constant, or noise."""

    gradient: Flags
    weighted: Flags  # made from a variable
    active: Flags  # data or an activation
    layered: Flags  # an activation that a layer made

    after_gradient: Flags  # a gradient went into it, as into an update or an adversarial example
    live: Flags  # it feeds anything at all
    serves: Flags  # it feeds a result, a gradient or a summary, and not only variables
    applied: Flags  # the model computes it: it serves, or it is a layer's input or result that is not dead

    @property
    def weight_made(self) -> Flags:
        return self.weighted & ~self.active


def trace_flow(program: Program) -> Flow:
    """Each rule adds nodes to a class of values, and none takes any away."""
    graph, kinds = program.graph, program.kinds
    inputs, carriers = kinds.nodes(Kind.INPUT), list(program.carriers)
    # Nothing of an input survives in its shape, nor of a seed in its draw; a variable is read afresh.
    fresh = kinds.flags(Kind.SHAPE | Kind.RANDOM | Kind.CHECK) | program.is_carrier
    after_gradient, gradient = _gradients(program, inputs + carriers, fresh)

    walls = fresh | gradient
    weighted = spread(carriers, graph.consumers, walls)
    data = spread(members(graph.flags(inputs) & ~walls), graph.consumers, walls)
    layers = _applications(program, weighted) & ~walls
    layered = spread(members(layers), graph.consumers, walls)
    given = _given_by_layers(program, weighted & ~(data | layered), data | layered)
    layered |= spread(given, graph.consumers, walls | layered)
    active = data | layered

    writes = kinds.flags(Kind.WRITE)
    ends = _stated_ends(program) | gradient
    if gradient.any():
        ends |= _unreturned_losses(program, layers | graph.flags(given), layered, walls)
    serves = feeding(graph, ends & ~writes & ~fresh, fresh | writes)
    if gradient.any():
        serves |= _linear_tails(graph, gradient, weighted & ~active, active, serves, fresh | writes)
    live = serves | feeding(graph, writes, fresh | serves)
    applied = serves | feeding(graph, layered & live & ~serves & ~writes, fresh | serves | writes)
    return Flow(gradient, weighted, active, layered, after_gradient, live, serves, applied)


def feeding(graph: Graph, targets: Flags, walls: Flags) -> Flags:
    """The targets, and the nodes whose value gets to one of them without entering a wall."""
    closed = walls | targets
    return targets | spread(packed_members(giving(graph, targets) & ~closed), graph.inputs, closed)


def taking(graph: Graph, sources: Flags) -> Flags:
    """The nodes that take the data of one of `sources`."""
    takers = graph.flags()
    takers[graph.targets[graph.is_data & sources[graph.sources]]] = True
    return takers


def giving(graph: Graph, targets: Flags) -> Flags:
    """The nodes whose data one of `targets` takes."""
    givers = graph.flags()
    givers[graph.sources[graph.is_data & targets[graph.targets]]] = True
    return givers


def _applications(program: Program, weighted: Flags) -> Flags:
    """Where a layer is applied: a product of a weight with anything but weights, even a constant."""
    graph, kinds = program.graph, program.kinds
    found = kinds.flags(Kind.LAYER) & weighted
    for node in members(kinds.flags(Kind.APPLY) & weighted & ~found):
        found[node] = not all(weighted[source] for source in graph.inputs[node][:2])
    return found


def _given_by_layers(program: Program, made: Flags, active: Flags) -> list[int]:
    """What a stated call makes of weights alone and hands on as data, as a position embedding does.

        x + positions()        # `positions` returns `table[:length]`: that is a call of it

    A penalty is reduced, and a weight that a module only prepares is applied elsewhere.
    """
    graph, kinds, scopes = program.graph, program.kinds, program.scopes
    if not program.calls:
        return []
    products = kinds.flags(Kind.APPLY)
    reduced = spread(members(kinds.flags(Kind.REDUCE) & made), graph.consumers, ~made)
    onward = feeding(graph, active & ~kinds.flags(Kind.WRITE), ~made)
    own = made & onward & ~(reduced | program.is_carrier | feeding(graph, active & products, ~made))
    edges = graph.is_data & own[graph.sources] & onward[graph.targets]
    given = []
    for source, target in zip(graph.sources[edges].tolist(), graph.targets[edges].tolist(), strict=True):
        call = next((scope for scope in scopes.chain(scopes.of_node[source]) if scope in program.calls), None)
        if call is not None and not scopes.contains(call, scopes.of_node[target]):
            given.append(source)
    return given


def _stated_ends(program: Program) -> Flags:
    """Results, summaries and what is differentiated. A graph that names no result may be run for any end."""
    graph = program.graph
    ends = graph.flags(program.results) if program.results is not None else ~graph.is_consumed
    return (
        ends | program.kinds.flags(Kind.SUMMARY | Kind.OUTPUT) | graph.flags(program.backward.differentiated)
    )


def _unreturned_losses(program: Program, layers: Flags, layered: Flags, walls: Flags) -> Flags:
    """A step need not return its loss. It is an end with a reduction on every path from a layer.

    In `tape.gradient(reduce_mean(dense(x) + b), dense.weights)` no gradient takes the sum, yet `b` is used.
    """
    graph = program.graph
    unreduced = spread(members(layers), graph.consumers, walls | program.kinds.flags(Kind.REDUCE))
    return layered & ~graph.is_consumed & ~unreduced


def _linear_tails(
    graph: Graph, gradient: Flags, weight_made: Flags, active: Flags, serves: Flags, walls: Flags
) -> Flags:
    """The layers whose weight a gradient takes, though nothing takes their result; with what follows them.

    `tape.gradient(last(first(x)), first.weights)` takes the kernel of `last`, and not its result.
    """
    needed = weight_made & giving(graph, gradient) & ~giving(graph, active & serves)
    last = members(taking(graph, needed) & active & ~serves & ~walls)
    return feeding(graph, spread(last, graph.consumers, walls | serves), walls | serves) if last else serves


def _gradients(program: Program, origins: Sequence[int], fresh: Flags) -> tuple[Flags, Flags]:
    """All that a gradient went into, and the gradients themselves.

    A backward pass adds gradients only to gradients. So where one is added to a weight, to data or to a loss,
    the result is again a weight, data or a loss.

        model(x + 0.1 * sign(gradient))        # a call, on an adversarial example
    """
    graph, kinds, backward = program.graph, program.kinds, program.backward
    if not (backward.seeds or backward.nodes):
        return graph.flags(), graph.flags()
    made = graph.flags(backward.nodes)
    # A forward loop stores values for its gradient under the gradient's name, and stays forward.
    walls = fresh | kinds.flags(Kind.STORE) | (graph.flags(backward.differentiated) & ~made)
    valued = spread(origins, graph.consumers, fresh | made)
    seeds = packed_members((graph.flags(backward.seeds) | (made & taking(graph, valued))) & ~walls)
    reached = gradient = spread(seeds, graph.consumers, walls)
    sums = kinds.flags(Kind.SUM) & ~made
    while (exits := sums & gradient & taking(graph, valued & ~gradient) & ~walls).any():
        walls = walls | exits
        gradient = spread(seeds, graph.consumers, walls)
    return reached, gradient
