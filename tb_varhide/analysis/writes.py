"""What each variable is written from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from tb_varhide.analysis.flow import Flow
from tb_varhide.model.graph import spread, walk
from tb_varhide.model.kinds import Kind
from tb_varhide.model.program import Program
from tb_varhide.model.variables import Variable


@dataclass
class Writes:
    """Of one variable. If it has `updates` and none of the flags or `sources`, it only counts."""

    initializers: list[int] = field(default_factory=list)
    restores: list[int] = field(default_factory=list)
    updates: list[int] = field(default_factory=list)  # all other writes
    steps: list[int] = field(default_factory=list)  # the updates that a gradient went into
    copies: list[int] = field(default_factory=list)  # the updates that only mix in other variables
    sources: dict[Variable, list[int]] = field(default_factory=dict)  # other variables, with those updates
    alone: dict[int, list[int]] = field(default_factory=dict)  # updates from itself alone, with their nodes
    optimized: bool = False  # an optimizer's op has it as its weight
    from_data: bool = False
    from_product: bool = False  # of weights, as in a power iteration
    from_itself: bool = False

    @property
    def only_copies(self) -> bool:
        return bool(self.sources) and not (self.steps or self.from_data or self.from_product)


def trace_writes(
    program: Program, flow: Flow, is_applied: Callable[[Variable], bool]
) -> dict[Variable, Writes]:
    graph, kinds = program.graph, program.kinds
    writes = {variable: Writes() for variable in program.variables}
    restored = spread(kinds.nodes(Kind.RESTORE), graph.consumers, walls=program.is_carrier)
    initializers = set(program.initializers)
    for node in kinds.nodes(Kind.WRITE):
        variable = program.carriers.get(graph.inputs[node][0]) if graph.inputs[node] else None
        if variable is None:
            continue
        own, values = writes[variable], graph.inputs[node][1:]
        is_constant = not any(flow.weighted[n] or flow.active[n] or flow.after_gradient[n] for n in values)
        if restored[node]:
            own.restores.append(node)
        elif node in initializers or (is_constant and kinds.has(node, Kind.ASSIGN)):
            own.initializers.append(node)
        else:
            own.updates.append(node)
            _trace_update(program, flow, node, variable, own)
    _follow_slots(writes, is_applied)
    return writes


def _trace_update(program: Program, flow: Flow, write: int, variable: Variable, own: Writes) -> None:
    graph, kinds, carriers = program.graph, program.kinds, program.carriers

    def is_activation(node: int) -> bool:
        """A rate that is fed is data too, but does not make an update or an average the model's."""
        return bool(flow.active[node] and flow.weighted[node] and flow.applied[node])

    def back(node: int) -> tuple[int, ...]:
        if node == write:
            return graph.inputs[write][1:]
        return (
            graph.inputs[node]
            if flow.weighted[node] and not (node in carriers or is_activation(node))
            else ()
        )

    made_of = list(walk(write, back))[1:]
    others = [carriers[node] for node in made_of if carriers.get(node, variable) is not variable]
    own.optimized |= kinds.has(write, Kind.OPTIMIZE)
    own.from_itself |= not kinds.has(write, Kind.ASSIGN) or any(carriers.get(n) is variable for n in made_of)
    if kinds.has(write, Kind.OPTIMIZE) or any(flow.gradient[node] for node in made_of):
        own.steps.append(write)
    elif any(map(is_activation, made_of)) or (not others and any(flow.active[node] for node in made_of)):
        own.from_data = True
    elif any(kinds.has(node, Kind.APPLY) for node in made_of):
        own.from_product = True
    elif others:
        own.copies.append(write)
    else:
        own.alone[write] = made_of
    for source in dict.fromkeys(others):
        own.sources.setdefault(source, []).append(write)


def _follow_slots(writes: dict[Variable, Writes], is_applied: Callable[[Variable], bool]) -> None:
    """Adam writes the gradient to a slot and reads it back, so a gradient passes through such a variable."""
    takers: dict[Variable, list[Variable]] = defaultdict(list)
    for variable, own in writes.items():
        for source in own.sources:
            takers[source].append(variable)
    queue = [variable for variable, own in writes.items() if own.steps]
    for slot in queue:
        for taker in () if is_applied(slot) else takers[slot]:
            if writes[slot].optimized and not is_applied(taker):
                continue  # an average of a weight; a master copy is what the model's weight is written from
            own = writes[taker]
            queue += [taker] * (not own.steps)
            own.steps = list(dict.fromkeys(own.steps + own.sources[slot]))
