"""Why each variable is written, and so what kind of variable it is."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Literal

from tb_varhide.analysis import ops
from tb_varhide.analysis.flow import Flow
from tb_varhide.analysis.gradients import Backward
from tb_varhide.analysis.layers import Layers
from tb_varhide.analysis.variables import Variable
from tb_varhide.model.graph import Flags, adjacency, members, spread, walk
from tb_varhide.model.scopes import ROOT


class Role(IntEnum):
    FORWARD = 0
    GRADIENT = 1
    UPDATE = 2
    INITIALIZER = 3
    SAVER = 4
    SUMMARY = 5
    METRIC = 6
    REGULARIZER = 7  # of a use only: the ops themselves are part of the loss


# "state" is what the calls themselves update; "optimizer" covers slots, counters and hyperparameters.
Kind = Literal["weight", "state", "metric", "optimizer"]

# A metric's result is a few ops from its variables. Whatever feeds more than this feeds the model.
_LARGEST_READOUT = 200
_NEARBY = 32  # nodes


@dataclass(frozen=True)
class Writes:
    roles: dict[int, Role]  # by writing node
    kinds: dict[Variable, Kind]  # of the variables whose kind the writes decide
    trained: set[Variable]  # written from a gradient


def classify_writes(flow: Flow, layers: Layers, backward: Backward, restored: Flags) -> Writes:
    graph = flow.graph
    writes = Writes({}, {}, set())
    undecided: dict[Variable, list[int]] = defaultdict(list)
    for node in ops.nodes_where(graph, ops.is_write):
        variable = flow.carriers.get(graph.inputs[node][0]) if graph.inputs[node] else None
        if variable is None:
            continue
        if ops.is_optimizer_step(graph.ops[node]) or backward.reached[node]:
            writes.roles[node] = Role.UPDATE
            writes.trained.add(variable)
        elif restored[node]:
            writes.roles[node] = Role.SAVER
        elif _initializes(flow, node, variable):
            writes.roles[node] = Role.INITIALIZER
        else:
            undecided[variable].append(node)
    for variable in writes.trained & undecided.keys():  # a constraint, or weight decay
        writes.roles.update(dict.fromkeys(undecided.pop(variable), Role.UPDATE))
    if undecided:
        purposes = _Purposes(flow, layers, backward, writes, undecided)
        for variable, nodes in undecided.items():
            role, writes.kinds[variable] = purposes.of(variable, nodes)
            writes.roles.update(dict.fromkeys(nodes, role))
    return writes


def _initializes(flow: Flow, node: int, variable: Variable) -> bool:
    graph = flow.graph
    if graph.ops[node] not in ops.ASSIGNS or len(graph.inputs[node]) < 2:
        return False
    value = graph.inputs[node][1]
    if graph.names[node] == graph.names[variable.nodes[0]] + "/Assign":
        return True
    fed = graph.ops[value] in ops.ARGUMENTS and not variable.is_handle
    return fed or not (flow.weighted[value] or flow.active[value])


class _Purposes:
    """Explains the writes that no gradient, checkpoint or initial value explains."""

    def __init__(
        self, flow: Flow, layers: Layers, backward: Backward, writes: Writes, undecided: Container[Variable]
    ) -> None:
        graph = self._graph = flow.graph
        self._flow, self._layers = flow, layers
        training = backward.reached | graph.flags(
            n for n, role in writes.roles.items() if role == Role.UPDATE
        )
        self._on_data = flow.active & ~training & ~graph.flags(writes.roles)
        self._meets_data = flow.feeding(self._on_data, training)
        self._meets_training = flow.feeding(training, training)
        known = graph.sources >= 0
        followers = adjacency(len(graph), graph.sources[known], graph.targets[known])
        self._after_training = spread(members(training), followers, walls=self._on_data)
        self._weight_layers = {
            layers.of(consumer)
            for carrier, variable in flow.carriers.items()
            if variable not in undecided
            for consumer in graph.consumers[carrier]
            if self._on_data[consumer] or self._meets_data[consumer]
        } - {ROOT}
        self._has_weights = any(variable not in undecided for variable in flow.carriers.values())
        self._trains = bool(writes.trained)
        self._wrappers = {flow.scopes.parents[layer] for layer in self._weight_layers}

    def of(self, variable: Variable, nodes: list[int]) -> tuple[Role, Kind]:
        graph, flow, own = self._graph, self._flow, variable.nodes[0]
        written_in = {self._layers.of(node) for node in nodes} - {ROOT}
        if (
            not self._has_weights
            or written_in & self._weight_layers
            or any(ops.is_random_state_step(graph.ops[n]) for n in nodes)
        ):
            return Role.FORWARD, "state"
        if written_in & self._wrappers and self._is_multiplied(variable):
            return Role.FORWARD, "state"  # such as the vector of spectral normalization
        serves_training = self._meets_training[own] or self._after_training[nodes].any()
        if not serves_training and {flow.scopes.parents[layer] for layer in written_in} & self._weight_layers:
            return Role.FORWARD, "state"  # such as the moving averages inside Sonnet's batch norm
        from_data = any(flow.active[node] for node in nodes)
        if readers := self._meets_data[own] and self._model_readers(own, nodes):
            if from_data or written_in & set(map(self._layers.of, readers)):
                return Role.FORWARD, "state"
            return Role.UPDATE, "weight"  # a copy, as of a target network
        values = islice(walk(nodes[0], graph.inputs.__getitem__), _NEARBY)
        averages = any(flow.carriers.get(node, variable) is not variable for node in values)
        counts_steps = self._trains and variable.facts.dtype == "int64"
        if not from_data and (averages or serves_training or counts_steps):
            return Role.UPDATE, "optimizer"
        return Role.METRIC, "metric"

    def _is_multiplied(self, variable: Variable) -> bool:
        graph, carriers = self._graph, self._flow.carriers
        near = walk(variable.nodes[0], lambda node: graph.consumers[node] if node in carriers else ())
        return any(ops.is_layer_op(graph.ops[node]) for node in near)

    def _model_readers(self, variable: int, writes: list[int]) -> set[int]:
        """The nodes that compute on the variable for another end than its own next value."""
        graph = self._graph

        def onward(node: int) -> Iterable[int]:
            if ops.is_write(graph.ops[node]):
                return ()
            reached = (n for n in graph.consumers[node] if self._meets_data[n] or self._on_data[n])
            return (n for n in reached if graph.ops[n] not in ops.JUNCTIONS)  # a result that is handed back

        readout = set(islice(walk(variable, onward), _LARGEST_READOUT))
        if len(readout) == _LARGEST_READOUT:
            return readout

        def back(node: int) -> Iterable[int]:
            return writes if node < 0 else (source for source in graph.inputs[node] if source in readout)

        others = readout - set(walk(-1, back))
        return others if any(self._on_data[node] for node in others) else set()
