"""Put a copy of each function's body in the place of each call.

A call node keeps its number and becomes the scope of its body. Consumers of a plain call take the
body's results directly. A loop or a choice stays as the node where its bodies' results meet.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.graph.core import MISSING, Graph
from tb_varhide.graph.functions import ARGUMENT, Body, Call, Library
from tb_varhide.graph.inputs import CONTROL, format_input
from tb_varhide.graph.names import FreshNames, join

Tensor = tuple[int, int]  # node, port
Branch = tuple[int, int]  # the deciding node, and which of its ways

# All that a graph or body holds besides calls, when it merely wraps them.
_WRAPPING_OPS = frozenset(
    {"Placeholder", "PlaceholderWithDefault", "_Arg", "_Retval", "Identity", "IdentityN", "NoOp", "Const"}
    | {"VarHandleOp", "ReadVariableOp", "AssignVariableOp", "VarIsInitializedOp", "HashTableV2"}
)


@dataclass
class Expansion:
    graph: Graph
    calls: dict[int, Call] = field(default_factory=dict)
    caller: dict[int, int] = field(default_factory=dict)  # body node -> its call node
    branches: dict[int, tuple[Branch, ...]] = field(default_factory=dict)  # of the nodes inside choices
    unwrapped: set[int] = field(default_factory=set)  # calls whose bodies lie beside them, not inside
    only_wraps: bool = False  # the top level computes nothing but its calls


def expand(graph: Graph) -> Expansion:
    library = Library(graph.graph_def.library)
    candidates = (
        (node, library.call_of(graph.definition(node))) for node in graph.with_op(library.calling_ops)
    )
    calls = {node: call for node, call in candidates if call}
    if not calls:
        return Expansion(graph)
    size = sum(library.expanded_size(call) for call in calls.values())
    if size > limits.MAX_EXPANDED_NODES:
        raise VarhideError(
            f"expanding the calls would add {size:,} nodes; the limit is {limits.MAX_EXPANDED_NODES:,}"
        )
    return _Expander(graph, library).run(calls)


class _Expander:
    def __init__(self, graph: Graph, library: Library) -> None:
        self.top = graph
        self.library = library
        self.names = list(graph.names)
        self.ops = list(graph.ops)
        self.inputs = [graph.tensors_into(node) for node in range(len(graph))]
        self.fresh = FreshNames([*graph.names, *graph.missing.values()])
        self.forwarded: dict[Tensor, Tensor] = {}
        self.result = Expansion(graph)
        self.body_nodes = list(graph.body_nodes)
        self.queue: list[tuple[int, Call, str]] = []  # with the node's name within its own body

    def run(self, calls: dict[int, Call]) -> Expansion:
        self.result.only_wraps = self._enqueue(calls, range(len(self.top)), self.top.names)
        for node, call, own_name in self.queue:
            self._expand(node, call, own_name)
        self.result.graph = self._graph()
        return self.result

    def _enqueue(self, calls: dict[int, Call], siblings: range, own_names: list[str]) -> bool:
        only_wraps = all(call.kind == "call" for call in calls.values()) and all(
            node in calls or self.ops[node] in _WRAPPING_OPS for node in siblings
        )
        if only_wraps and len(calls) == 1:
            self.result.unwrapped.update(calls)
        self.queue += [(node, call, own_names[node - siblings.start]) for node, call in calls.items()]
        return only_wraps

    def _expand(self, node: int, call: Call, own_name: str) -> None:
        self.result.calls[node] = call
        data = [tensor for tensor in self.inputs[node] if tensor[1] != CONTROL]
        control = [tensor for tensor in self.inputs[node] if tensor[1] == CONTROL]
        own, arguments = data[: call.skipped_inputs], data[call.skipped_inputs :]
        scope = self.names[node]
        if node in self.result.unwrapped:
            scope = self._scope_around(node)
        results = []
        for way, (label, function) in enumerate(call.functions):
            branch = self.result.branches.get(node, ()) + (((node, way),) if call.kind == "choice" else ())
            place = join(scope, label) if label else scope
            results.append(self._copy(self.library.body(function), node, place, own_name, arguments, branch))
        if call.kind == "call":
            self.forwarded.update({(node, port): tensor for port, tensor in enumerate(results[0])})
        elif call.kind == "choice":
            own += [tensor for branch_results in results for tensor in branch_results]
        else:
            body = self.library.body(call.functions[0][1])
            read = {port for tensors in body.inputs for source, port in tensors if source == ARGUMENT}
            for port, (tensor, argument) in enumerate(zip(results[0], arguments, strict=False)):
                if body.results[port] == (ARGUMENT, port):
                    self.forwarded[node, port] = argument
                else:
                    own += [tensor] if port in read else [tensor, argument]
            own += results[1]
        self.inputs[node] = [tensor for tensor in own if tensor[0] != MISSING] + control

    def _scope_around(self, call: int) -> str:
        return self.names[call].rpartition("/")[0]

    def _copy(
        self,
        body: Body,
        call: int,
        scope: str,
        own_name: str,
        arguments: list[Tensor],
        branch: tuple[Branch, ...],
    ) -> list[Tensor]:
        start = len(self.names)

        def placed(tensor: Tensor) -> Tensor:
            source, port = tensor
            if source == ARGUMENT:
                return arguments[port] if port < len(arguments) else (MISSING, 0)
            return tensor if source == MISSING else (start + source, port)

        calls = {}
        own_names = [definition.name for definition in body.nodes]
        for node, (definition, tensors) in enumerate(zip(body.nodes, body.inputs, strict=True), start):
            # The bodies of loops and choices repeat their caller's name scope.
            name = own_names[node - start].removeprefix(own_name + "/")
            self.names.append(self.fresh.claim(join(scope, name)))
            self.ops.append(definition.op)
            self.body_nodes.append(definition)
            self.inputs.append([placed(tensor) for tensor in tensors])
            self.result.caller[node] = call
            if branch:
                self.result.branches[node] = branch
            if inner := self.library.call_of(definition):
                calls[node] = inner
        self._enqueue(calls, range(start, len(self.names)), own_names)
        return [placed(tensor) for tensor in body.results]

    def _origin(self, tensor: Tensor) -> Tensor:
        passed = []
        while tensor in self.forwarded:
            passed.append(tensor)
            tensor = self.forwarded.pop(tensor)  # popping ends a cycle of calls that only pass a value on
        self.forwarded.update({step: tensor for step in passed if step != tensor})
        return tensor

    def _graph(self) -> Graph:
        top = self.top
        tensors: list[Tensor] = []
        first_edge = [0]
        spellings = {}
        for node, inputs in enumerate(self.inputs):
            is_as_written = node < len(top) and node not in self.result.calls
            for position, tensor in enumerate(inputs):
                origin = self._origin(tensor)
                if is_as_written and origin == tensor:
                    if (edge := top.first_edge[node] + position) in top.spellings:
                        spellings[len(tensors)] = top.spellings[edge]
                elif origin[0] == MISSING:
                    continue
                elif origin[1]:
                    spellings[len(tensors)] = format_input(self.names[origin[0]], origin[1])
                tensors.append(origin)
            first_edge.append(len(tensors))
        sources, ports = np.array(tensors, np.intp).reshape(-1, 2).T
        return Graph(
            top.graph_def,
            top.positions,
            self.names,
            self.ops,
            first_edge,
            sources,
            ports,
            spellings,
            self.body_nodes,
        )
