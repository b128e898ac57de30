"""The nodes that no author would draw: arithmetic on constants and sizes, lists, and a trace's endings."""

from __future__ import annotations

from dataclasses import dataclass, field

from tb_varhide.analysis.flow import taking
from tb_varhide.analysis.uses import Role
from tb_varhide.model.graph import Flags, members, spread
from tb_varhide.model.inputs import parse_input
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import has_default_name, leaf
from tb_varhide.model.purposes import Purpose, purpose_of
from tb_varhide.passes.draft import Draft

_MOST_GATHERED = 32  # a list of more tensors is a box, which bounds the arrows that pass through lists


@dataclass
class Plumbing:
    nodes: Flags
    bypasses: list[tuple[int, int, int]] = field(default_factory=list)  # source, port, target


def find_plumbing(draft: Draft, outputs: dict[int, str]) -> Plumbing:
    graph = draft.graph
    if not draft.options.hide_training:
        return Plumbing(graph.flags())
    kept = graph.flags([*outputs, *_whole_calls(draft)])
    nodes = (_arithmetic(draft) | _probes(draft)) & ~kept
    kept[[end for source, _, target in draft.bridges for end in (source, target)]] = True
    nodes = (nodes | _endings(draft, kept) & ~kept) & ~draft.removed
    found = Plumbing(nodes)
    passed = draft.of_kind(Kind.PLUMBING) | _scope_endings(draft)
    _bypass_lists(draft, found, passed & ~nodes & ~kept & ~draft.removed)
    return found


def find_outputs(draft: Draft) -> dict[int, str]:
    """The nodes that only give a result its name."""
    graph, program = draft.graph, draft.analysis.program
    ends = draft.of_kind(Kind.PASS | Kind.OUTPUT) & ~graph.is_consumed & ~program.is_carrier[: len(graph)]
    outputs = {node: leaf(graph.names[node]) for node in members(ends) if _is_named(draft, node)}
    for output in program.recording.outputs:
        node = graph.index.get(parse_input(output.tensor, graph.index)[0], -1)
        if node >= 0 and ends[node]:
            outputs[node] = output.name
    return outputs


def _is_named(draft: Draft, node: int) -> bool:
    graph, analysis = draft.graph, draft.analysis
    if node in analysis.expansion.caller or analysis.scopes.of_node[node] in analysis.program.calls:
        return False
    if not graph.inputs[node] or not analysis.flow.active[node]:
        return False
    passed = [source for source in graph.inputs[node] if analysis.kinds.has(source, Kind.PASS)]
    is_default = any(has_default_name(graph.names[node], graph.ops[n]) for n in (node, *passed))
    return not is_default or (analysis.kinds.has(node, Kind.OUTPUT) and not passed)


def _whole_calls(draft: Draft) -> list[int]:
    """A layer that is one node stands in the flow, even if it does nothing in this mode."""
    program, scopes = draft.analysis.program, draft.analysis.scopes
    alone = (scopes.nodes[s] for s in program.calls if len(scopes.nodes[s]) == 1 and not scopes.children[s])
    return [node for (node,) in alone if node < len(draft.graph)]


def _arithmetic(draft: Draft) -> Flags:
    """What is made of constants and sizes alone; unless that is all there is."""
    graph, analysis = draft.graph, draft.analysis
    sources = ~taking(graph, ~graph.flags()) & ~draft.of_kind(Kind.CONSTANT | Kind.WAIT)
    sources |= draft.of_kind(Kind.INPUT | Kind.RANDOM | Kind.DATASET | Kind.OPAQUE | Kind.LAYER)
    sources &= ~_with_purpose(draft, Purpose.TO_PYTHON)  # as real as what it takes
    # The analysis has followed data and weights already, and the training ops are gone.
    flow = analysis.flow
    known = (flow.active | flow.weighted | flow.gradient | (analysis.roles != Role.FORWARD))[: len(graph)]
    real: Flags = known | spread(
        members(sources & ~known), graph.consumers, known | draft.of_kind(Kind.SHAPE)
    )
    if not (real & ~draft.removed & ~analysis.program.is_carrier[: len(graph)]).any():
        return graph.flags()
    return ~real & ~draft.of_kind(Kind.WAIT)


def _with_purpose(draft: Draft, *purposes: Purpose) -> Flags:
    graph = draft.graph
    return graph.flags(graph.with_op(op for op in graph.by_op if purpose_of(op) in purposes))


def _probes(draft: Draft) -> Flags:
    """Stated calls whose result nothing uses, as when a recurrent layer tries its cell to learn a shape."""
    analysis = draft.analysis
    counted = {module.path for module in analysis.stated_calls.values()}
    calls = analysis.program.calls
    idle = [s for s in calls if calls[s].path in counted and s not in analysis.stated_calls]
    return (analysis.scopes.nodes_under(idle) & ~analysis.flow.live)[: len(draft.graph)]


def _endings(draft: Draft, kept: Flags) -> Flags:
    """Ops that hand a value or a view of it on to nothing, or wait for others to no end."""
    graph, analysis = draft.graph, draft.analysis
    views = _with_purpose(draft, Purpose.SLICE, Purpose.RESHAPE) & ~analysis.flow.live[: len(graph)]
    views &= ~draft.of_kind(Kind.APPLY | Kind.LAYER) & ~taking(graph, analysis.program.is_carrier)
    passes = (draft.of_kind(Kind.PASS | Kind.OUTPUT) | views) & ~analysis.program.is_carrier[: len(graph)]
    passes &= taking(graph, ~graph.flags())
    needed = spread(members((~passes | kept) & ~draft.removed & taking(graph, passes)), graph.inputs, ~passes)
    awaited = graph.flags(
        graph.sources[draft.kept_edges & graph.is_control & (needed | ~passes)[graph.targets]].tolist()
    )
    return (passes & ~needed) | (draft.of_kind(Kind.WAIT) & ~awaited)


def _scope_endings(draft: Draft) -> Flags:
    """Unnamed ops that only hand the result of a scope out of it."""
    graph, analysis = draft.graph, draft.analysis
    scopes, size = analysis.scopes, len(graph)
    passes = draft.of_kind(Kind.PASS) & ~draft.of_kind(Kind.SWITCH) & analysis.flow.active[:size]
    ordered = draft.kept_edges & graph.is_control
    passes[graph.sources[ordered & (graph.sources >= 0)]] = passes[graph.targets[ordered]] = False

    def is_ending(node: int) -> bool:
        scope = scopes.of_node[node]
        inside = (scopes.contains(scope, scopes.of_node[other]) for other in graph.consumers[node])
        fed = (other < node and scopes.contains(scope, scopes.of_node[other]) for other in graph.inputs[node])
        return not any(inside) and any(fed) and has_default_name(graph.names[node], graph.ops[node])

    return graph.flags(filter(is_ending, members(passes & graph.is_consumed & ~draft.removed)))


def _bypass_lists(draft: Draft, found: Plumbing, lists: Flags) -> None:
    graph = draft.graph
    origins: dict[int, list[tuple[int, int]]] = {}
    for node in members(lists):  # the frameworks that have lists write each node after its inputs
        tensors = [tensor for tensor in graph.tensors_into(node) if min(tensor) >= 0]
        if (maker := draft.analysis.program.result_of.get(node)) is not None:
            tensors = [(maker, 0)]
        own = dict.fromkeys(origin for tensor in tensors for origin in origins.get(tensor[0], [tensor]))
        if len(own) <= _MOST_GATHERED:
            origins[node] = list(own)
    found.nodes[list(origins)] = True
    for node, tensors_in in origins.items():
        takers = (taker for taker in graph.consumers[node] if taker not in origins)
        found.bypasses += [(source, port, taker) for taker in takers for source, port in tensors_in]
