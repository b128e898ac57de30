"""What the nodes of a log say, each for itself.

Net/ModuleList[down]/Linear[0]/weight/weight.3    prim::GetAttr    fetches `down.0.weight`
Net/Linear[0]/input.1                             aten::linear     ran in a module named `0`
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.model.graph import Graph
from tb_varhide.model.kinds import Kind, Kinds
from tb_varhide.model.names import leaf
from tb_varhide.model.tensors import output_shape, text_attr

Labels = tuple[str, ...]  # the parts of a scope below the model's own, each `Class[attribute]`

_FETCHED = re.compile(r"{ name : +(\S+) ?}")
_TAKES_A_TEMPLATE = ("aten::type_as", "aten::view_as", "aten::expand_as", "aten::reshape_as")


@dataclass(frozen=True)
class Fetch:
    """A node that gives a parameter or a buffer."""

    owner: Labels
    name: str
    holder: str | None  # the value that stands for the owner, which is new in each call of its caller


@dataclass(frozen=True)
class Log:
    graph: Graph
    kinds: Kinds
    model_class: str | None
    labels: list[Labels]  # of each node
    fetches: dict[int, Fetch]
    steps: list[int]  # the ops that compute, in order of execution; no other node's scope can be trusted
    weights: dict[int, list[int]]  # the fetches that each step takes, directly or in a list
    result_of: dict[int, int]


def class_of(label: str) -> str | None:
    return label.partition("[")[0] if label.endswith("]") and "[" in label else None


def attribute_of(label: str) -> str:
    return (label.partition("[")[2][:-1] if class_of(label) else label) or "unnamed"


def dotted(labels: Labels) -> str:
    return ".".join(map(attribute_of, labels))


def module_path(labels: Labels) -> str:
    return "/".join(map(attribute_of, labels))


def logged_class(graph_def: GraphDef) -> str | None:
    """The class of the model, if `add_graph` wrote the graph. Every op's name starts with it."""
    if not graph_def.node or graph_def.node[0].op != ops.LOGGED_IO:
        return None
    return next((node.name.partition("/")[0] for node in graph_def.node if node.op != ops.LOGGED_IO), None)


def read_log(graph: Graph) -> Log:
    kinds = Kinds(graph, ops.kind_of)
    labels = [tuple(name.split("/")[1:-1]) for name in graph.names]
    for node in graph.with_op((ops.LOGGED_IO, ops.PARAMETER)):
        if graph.ops[node] == ops.LOGGED_IO or graph.names[node].startswith("input/"):
            kinds.set([node], Kind.OUTPUT if graph.edges_into(node) else Kind.INPUT)
    fetches = _fetches(graph, kinds, labels)
    _mark_size_arithmetic(graph, kinds)
    result_of = _further_results(graph)
    kinds.set(list(result_of), Kind.PLUMBING)
    ops.mark_position_codes(graph, kinds, list(fetches))
    ops.mark_writes(graph, kinds, list(fetches))

    aside = kinds.flags(Kind.INPUT | Kind.OUTPUT | Kind.PLUMBING) | graph.flags(fetches)
    aside |= kinds.flags(Kind.CONSTANT) & graph.flags(n for n in range(len(graph)) if not graph.inputs[n])
    steps = [node for node in range(len(graph)) if not aside[node]]
    weights = {step: _weights_of(graph, step, fetches) for step in steps}
    model_class = graph.names[steps[0]].partition("/")[0] if steps else None
    return Log(graph, kinds, model_class, labels, fetches, steps, weights, result_of)


def _fetches(graph: Graph, kinds: Kinds, labels: list[Labels]) -> dict[int, Fetch]:
    fetches = _fetches_from_self(graph, kinds, labels)
    if "prim::CallMethod" in graph.by_op:  # tensorboardX 2.0 logs modules as parameters, and not their ops
        kinds.set([n for n in graph.with_op([ops.PARAMETER]) if _is_a_module(graph, n)], Kind.PLUMBING)
    for node in graph.with_op((ops.GET_ATTR, ops.PARAMETER)):
        if node in fetches or kinds.has(node, Kind.INPUT | Kind.PLUMBING):
            continue
        if graph.ops[node] == ops.PARAMETER:  # up to PyTorch 1.3
            fetches[node] = Fetch(labels[node], leaf(graph.names[node]), None)
        elif labels[node][-1:] in ((), ("training",)) or _is_only_a_template(graph, node):
            kinds.set([node], Kind.CONSTANT)
        else:
            holder = "".join(leaf(graph.missing.get(edge, "")) for edge in graph.edges_into(node))
            fetches[node] = Fetch(labels[node][:-1], labels[node][-1], holder)
    return fetches


def _fetches_from_self(graph: Graph, kinds: Kinds, labels: list[Labels]) -> dict[int, Fetch]:
    """Some writers of 2020 log the model as the input `self`, and each step from there to a weight."""
    models = [node for node in kinds.nodes(Kind.INPUT) if leaf(graph.names[node]).partition(".")[0] == "self"]
    paths: dict[int, Labels] = {}
    for node in graph.with_op([ops.GET_ATTR]) if models else []:
        for holder in graph.inputs[node][:1]:
            fetched = _FETCHED.fullmatch(text_attr(graph.definition(node), "attr"))
            if fetched and (holder in paths or holder in models):
                paths[node] = (*paths.get(holder, ()), fetched[1])
    holders = {graph.inputs[node][0] for node in paths}
    weights = [n for n in paths if n not in holders and graph.consumers[n] and paths[n][-1] != "training"]
    kinds.set([*holders, *paths.keys() - weights], Kind.PLUMBING)

    known: dict[Labels, str] = {}  # only the scopes of the ops give the modules' classes
    for node in weights:
        scope = {attribute_of(label): label for label in labels[graph.consumers[node][0]]}
        for end, name in enumerate(paths[node][:-1], 1):
            if name in scope:
                known.setdefault(paths[node][:end], scope[name])
    return {
        node: Fetch(
            tuple(known.get(paths[node][:end], name) for end, name in enumerate(paths[node][:-1], 1)),
            paths[node][-1],
            graph.names[graph.inputs[node][0]],
        )
        for node in weights
    }


def _is_a_module(graph: Graph, node: int) -> bool:
    users = graph.consumers[node]
    return all(graph.ops[user] == "prim::CallMethod" and graph.inputs[user][0] == node for user in users)


def _is_only_a_template(graph: Graph, node: int) -> bool:
    """`x.type_as(weight)` does not use the weight."""
    users = graph.consumers[node]
    return bool(users) and all(
        graph.ops[u] in _TAKES_A_TEMPLATE and graph.inputs[u][0] != node for u in users
    )


def _mark_size_arithmetic(graph: Graph, kinds: Kinds) -> None:
    """A trace computes with sizes as it does with tensors, but the results have no dimensions."""
    sizes = kinds.flags(Kind.SHAPE) & kinds.flags(Kind.PLUMBING)
    constants = kinds.flags(Kind.CONSTANT)
    for node, inputs in enumerate(graph.inputs):
        if (
            any(sizes[source] for source in inputs)
            and all(sizes[source] or (constants[source] and not graph.inputs[source]) for source in inputs)
            and not kinds.has(node, Kind.CONSTANT | Kind.RANDOM | Kind.OUTPUT | Kind.OPAQUE)
            and not output_shape(graph.definition(node))
        ):
            sizes[node] = True
            kinds.set([node], Kind.PLUMBING)


def _further_results(graph: Graph) -> dict[int, int]:
    """An op with several results is logged once for each, and so is the unpacking of a tuple or a list."""
    result_of: dict[int, int] = {}
    for op in filter(ops.has_several_results, graph.by_op):
        for node in graph.by_op[op]:
            if node and (op, graph.inputs[node]) == (graph.ops[node - 1], graph.inputs[node - 1]):
                result_of[node] = result_of.get(node - 1, node - 1)
    place = 0
    for node in graph.with_op(("prim::TupleUnpack",)):
        packed = graph.inputs[node]
        place = (
            place + 1
            if node and (graph.ops[node - 1], graph.inputs[node - 1]) == (graph.ops[node], packed)
            else 0
        )
        if packed and graph.ops[packed[0]] == "prim::TupleConstruct" and place < len(graph.inputs[packed[0]]):
            result_of[node] = graph.inputs[packed[0]][place]
    return result_of


def _weights_of(graph: Graph, step: int, fetches: dict[int, Fetch]) -> list[int]:
    taken = graph.inputs[step]
    listed = (
        item for node in taken if graph.ops[node] == "prim::ListConstruct" for item in graph.inputs[node]
    )
    return [node for node in (*taken, *listed) if node in fetches]
