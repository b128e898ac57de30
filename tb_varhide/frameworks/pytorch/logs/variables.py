"""One variable for all the fetches of one path. Only some ops tell a buffer from a parameter."""

from __future__ import annotations

import numpy as np

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.logs.log import Log, dotted, module_path
from tb_varhide.model.adjacency import Adjacency
from tb_varhide.model.graph import Flags, Graph, spread
from tb_varhide.model.stored import VariableFacts, VariableKind
from tb_varhide.model.tensors import output_shape
from tb_varhide.model.variables import Variable

_NORMALIZATIONS = ("aten::batch_norm", "aten::instance_norm", "onnx::BatchNormalization")
_STATISTICS = slice(3, 5)  # among their inputs
_INDEX_INPUT = {
    "aten::embedding": 1,
    "aten::gather": 2,
    "aten::index_select": 2,
    "aten::masked_fill": 1,
    "aten::where": 0,
}
_REARRANGING = frozenset(("slice", "select", "expand", "view", "reshape", "unsqueeze", "gather", "repeat"))


def find_variables(log: Log) -> list[Variable]:
    """In the order in which ops take them, since a call fetches them backwards."""
    graph = log.graph
    statistics = {node for op in graph.with_op(_NORMALIZATIONS) for node in graph.inputs[op][_STATISTICS]}
    indices = _indices(graph)
    variables: dict[str, Variable] = {}
    for node in dict.fromkeys([*(node for step in log.steps for node in log.weights[step]), *log.fetches]):
        fetch = log.fetches[node]
        name = dotted((*fetch.owner, fetch.name))
        if name not in variables:
            kind: VariableKind | None = "state" if node in statistics else "other" if indices[node] else None
            shape = output_shape(graph.definition(node))
            facts = VariableFacts(name, shape, module=module_path(fetch.owner), kind=kind)
            variables[name] = Variable(name, [], facts, is_handle=True)
        variables[name].nodes.append(node)
    return list(variables.values())


def _indices(graph: Graph) -> Flags:
    """What an op takes as indices or as a mask, and so cannot be a weight."""
    taken = [
        node
        for op, place in _INDEX_INPUT.items()
        for user in graph.by_op.get(op, ())
        for node in graph.inputs[user][place : place + 1]
    ]
    rearranging = graph.with_op(op for op in graph.by_op if ops.short_name(op) in _REARRANGING)
    edges = [(node, source) for node in rearranging for source in graph.inputs[node][:1]]
    return spread(taken, Adjacency(len(graph), *np.array(edges, np.intp).reshape(-1, 2).T))
