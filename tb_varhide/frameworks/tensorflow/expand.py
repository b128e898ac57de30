"""Put a copy of each function's body in the place of each call.

A call node keeps its number and becomes the scope of its body. Consumers of a plain call take the
body's results directly. A loop or a choice stays as the node where its bodies' results meet.
"""

from __future__ import annotations

import numpy as np

from tb_varhide import limits
from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.tensorflow.functions import ARGUMENT, Body, Library
from tb_varhide.model.expansion import Branch, Call, Expansion
from tb_varhide.model.graph import MISSING, Graph
from tb_varhide.model.inputs import CONTROL
from tb_varhide.model.names import FreshNames, join, parent

Tensor = tuple[int, int]  # node, port

# All that a graph or body holds besides calls, when it merely wraps them.
_WRAPPING_OPS = frozenset(
    {"Placeholder", "PlaceholderWithDefault", "_Arg", "_Retval", "Identity", "IdentityN", "NoOp", "Const"}
    | {"VarHandleOp", "ReadVariableOp", "AssignVariableOp", "VarIsInitializedOp", "HashTableV2"}
)


def expand(graph: Graph) -> Expansion:
    try:
        return _expand(graph)
    except VarhideError as error:
        return Expansion(graph, failure=str(error))


def _expand(graph: Graph) -> Expansion:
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


def _only_wraps(ops: list[str], calls: dict[int, Call]) -> bool:
    plain = all(call.kind == "call" for call in calls.values())
    return plain and all(node in calls or op in _WRAPPING_OPS for node, op in enumerate(ops))


class _Expander:
    def __init__(self, graph: Graph, library: Library) -> None:
        self.top = graph
        self.library = library
        self.names = list(graph.names)
        self.ops = list(graph.ops)
        self.inputs = [graph.tensors_into(node) for node in range(len(graph))]
        self.fresh = FreshNames([*graph.names, *graph.missing.values()])
        self.forwarded: dict[Tensor, Tensor] = {}
        self.result_counts: dict[int, int] = {}
        self.choices: dict[int, list[list[Tensor]]] = {}
        self.result = Expansion(graph)
        self.body_nodes = list(graph.body_nodes)
        self.queue: list[tuple[int, Call, str, str]] = []  # with its name in its own body, and its scope

    def run(self, calls: dict[int, Call]) -> Expansion:
        self.result.only_wraps = _only_wraps(self.top.ops, calls)
        for node, call in calls.items():
            name = self.names[node]
            is_lone = self.result.only_wraps and len(calls) == 1
            self._enqueue(node, call, name, parent(name) if is_lone else None)
        for node, call, own_name, scope in self.queue:
            self._expand(node, call, own_name, scope)
        self.result.graph = self._graph()
        for node, ports in self.result_counts.items():
            origins = (self._origin((node, port))[0] for port in range(ports))
            self.result.returned[node] = [origin for origin in origins if origin != MISSING]
        for node, ways in self.choices.items():
            self.result.ways[node] = [{self._origin(tensor)[0] for tensor in way} for way in ways]
        return self.result

    def _enqueue(self, node: int, call: Call, own_name: str, outer_scope: str | None) -> None:
        """A lone wrapping call gets no scope of its own: its body goes to `outer_scope`."""
        if outer_scope is not None:
            self.result.dissolved.add(node)
        self.queue.append((node, call, own_name, self.names[node] if outer_scope is None else outer_scope))

    def _expand(self, node: int, call: Call, own_name: str, scope: str) -> None:
        self.result.calls[node] = call
        data = [tensor for tensor in self.inputs[node] if tensor[1] != CONTROL]
        control = [tensor for tensor in self.inputs[node] if tensor[1] == CONTROL]
        own, arguments = data[: call.skipped_inputs], data[call.skipped_inputs :]
        results = []
        for way, (label, function) in enumerate(call.functions):
            branch = self.result.branches.get(node, ()) + (((node, way),) if call.kind == "choice" else ())
            place = join(scope, label) if label else scope
            results.append(self._copy(self.library.body(function), node, place, own_name, arguments, branch))
        if call.kind == "call":
            self.result_counts[node] = len(results[0])
            self.forwarded.update({(node, port): tensor for port, tensor in enumerate(results[0])})
        elif call.kind == "choice":
            self.choices[node] = results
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

        calls = {i: inner for i, inner in enumerate(map(self.library.call_of, body.nodes)) if inner}
        is_wrapper = len(calls) == 1 and _only_wraps([definition.op for definition in body.nodes], calls)
        dissolves = is_wrapper and call in self.result.dissolved
        wanted = []
        for number, (definition, tensors) in enumerate(zip(body.nodes, body.inputs, strict=True)):
            node, inputs, place = start + number, [placed(tensor) for tensor in tensors], scope
            if dissolves and number in calls:
                place = self.names[call]  # out of the way of the names in its body
            elif dissolves and definition.op in ("Identity", "NoOp"):
                if inputs and inputs[0][1] != CONTROL:
                    self.forwarded[node, 0] = inputs[0]
                self.result.dissolved.add(node)
                inputs, place = [], self.names[call]
            # The bodies of loops and choices repeat their caller's name scope.
            wanted.append(join(place, definition.name.removeprefix(own_name + "/")))
            self.ops.append(definition.op)
            self.body_nodes.append(definition)
            self.inputs.append(inputs)
            self.result.caller[node] = call
            if branch:
                self.result.branches[node] = branch
        self.names += self.fresh.claim_all(wanted)
        for number, inner in calls.items():
            self._enqueue(start + number, inner, body.nodes[number].name, scope if is_wrapper else None)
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
