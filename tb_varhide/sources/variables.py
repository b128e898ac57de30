"""What a MetaGraphDef stores about its variables: VariableDefs in TensorFlow 1, SavedVariables in 2."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from tensorboard.compat.proto.meta_graph_pb2 import MetaGraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef
from tensorboard.compat.proto.variable_pb2 import VariableDef

from tb_varhide.errors import VarhideError
from tb_varhide.model.stored import VariableFacts
from tb_varhide.model.tensors import Shape, declared_shape, dtype_name, dtype_of, output_shape, shape_of
from tb_varhide.sources.binary import parse_binary

_VARIABLE_OPS = frozenset({"Variable", "VariableV2", "VarHandleOp"})
_TRAINABLE = "trainable_variables"
_COLLECTIONS = (
    "variables",
    "local_variables",
    "metric_variables",
    "model_variables",
    "moving_average_variables",
    "global_step",
    _TRAINABLE,
)
_SYNCHRONIZATION = dict(enumerate(("AUTO", "NONE", "ON_WRITE", "ON_READ")))
_AGGREGATION = dict(enumerate(("NONE", "SUM", "MEAN", "ONLY_FIRST_REPLICA")))
_UNIQUE_SUFFIX = re.compile(r"_\d+$")

# A field that its writer did not have yet reads as 0, like one that it set to 0. The graph's producer
# version tells them apart: these are TensorFlow 1.12 and 1.14.
_PRODUCER_WITH_TRAINABLE = 27
_PRODUCER_WITH_SYNCHRONIZATION = 38


def stored_facts(meta_graph: MetaGraphDef) -> dict[str, VariableFacts]:
    """The facts of each variable that the file describes, by node name."""
    nodes = {node.name: node for node in meta_graph.graph_def.node if node.op in _VARIABLE_OPS}
    return {**_from_collections(meta_graph, nodes), **_from_object_graph(meta_graph, nodes)}


def _from_collections(meta_graph: MetaGraphDef, nodes: Mapping[str, NodeDef]) -> dict[str, VariableFacts]:
    producer = meta_graph.graph_def.versions.producer
    trained = {variable.variable_name for variable in _collection(meta_graph, _TRAINABLE)}
    states_trainable = bool(trained) or producer >= _PRODUCER_WITH_TRAINABLE
    found = {}
    for key in _COLLECTIONS:
        for variable in _collection(meta_graph, key):
            name = variable.variable_name.removesuffix(":0")
            if name not in nodes:
                continue
            trainable = variable.trainable or variable.variable_name in trained
            states_modes = (
                variable.synchronization or variable.aggregation or producer >= _PRODUCER_WITH_SYNCHRONIZATION
            )
            shape, dtype = _shape_and_dtype(nodes[name])
            found[name] = VariableFacts(
                name=name,
                shape=shape,
                dtype=dtype,
                trainable=trainable if trainable or states_trainable else None,
                synchronization=_SYNCHRONIZATION.get(variable.synchronization) if states_modes else None,
                aggregation=_AGGREGATION.get(variable.aggregation) if states_modes else None,
                shard_of=variable.save_slice_info_def.full_name.removesuffix(":0") or None,
            )
    return found


def _collection(meta_graph: MetaGraphDef, key: str) -> Iterator[VariableDef]:
    if key in meta_graph.collection_def:
        for index, data in enumerate(meta_graph.collection_def[key].bytes_list.value):
            try:
                yield parse_binary(data, VariableDef)
            except VarhideError:
                raise VarhideError(f"item {index} of the collection {key!r} is not a VariableDef") from None


def _from_object_graph(meta_graph: MetaGraphDef, nodes: Mapping[str, NodeDef]) -> dict[str, VariableFacts]:
    objects = meta_graph.object_graph_def.nodes
    saved = {index: item.variable for index, item in enumerate(objects) if item.HasField("variable")}
    if not saved:
        return {}
    bound = {name: index for name, index in _captures(meta_graph) if name in nodes and index in saved}
    found = {name: _saved_facts(saved[index]) for name, index in bound.items()}
    unbound = [_saved_facts(saved[index]) for index in sorted(saved.keys() - bound.values())]
    return found | _matched_by_name([node for name, node in nodes.items() if name not in found], unbound)


def _captures(meta_graph: MetaGraphDef) -> Iterator[tuple[str, int]]:
    """Node names with their object ids: a saved function's captures are the last inputs of its call."""
    functions = meta_graph.object_graph_def.concrete_functions
    for node in meta_graph.graph_def.node:
        if "f" in node.attr and node.attr["f"].func.name in functions:
            object_ids = functions[node.attr["f"].func.name].bound_inputs
            inputs = [name for name in node.input if not name.startswith("^")]
            yield from zip(reversed(inputs), reversed(object_ids), strict=False)


def _matched_by_name(nodes: list[NodeDef], saved: list[VariableFacts]) -> dict[str, VariableFacts]:
    """Saving adds `_1` to a repeated name, so a node may fit several variables: keep what they agree on."""
    unclaimed: defaultdict[tuple[Any, ...], Counter[VariableFacts]] = defaultdict(Counter)
    for facts in saved:
        unclaimed[facts.name, facts.shape, facts.dtype][facts] += 1
    found = {}
    for node in sorted(nodes, key=lambda node: len(node.name)):
        names = {node.name, _UNIQUE_SUFFIX.sub("", node.name)}
        groups = [unclaimed[(name, *_shape_and_dtype(node))] for name in names]
        candidates = sum(groups, Counter[VariableFacts]())
        if candidates:
            found[node.name] = _agreed(candidates)
        if candidates.total() == 1:
            for group in groups:
                group.clear()
    return found


def _agreed(candidates: Iterable[VariableFacts]) -> VariableFacts:
    first, *others = map(asdict, candidates)
    return VariableFacts(
        **{key: value for key, value in first.items() if all(other[key] == value for other in others)}
    )


def _saved_facts(variable: Any) -> VariableFacts:
    return VariableFacts(
        name=variable.name.removesuffix(":0") or None,
        shape=_if_known(shape_of(variable.shape)),
        dtype=dtype_name(variable.dtype) if variable.dtype else None,
        trainable=variable.trainable,
        synchronization=_SYNCHRONIZATION.get(variable.synchronization),
        aggregation=_AGGREGATION.get(variable.aggregation),
    )


def _shape_and_dtype(node: NodeDef) -> tuple[Shape | None, str | None]:
    shape = declared_shape(node)
    if node.op == "Variable" and shape == ():  # this op writes an unknown shape as it does a scalar's
        shape = output_shape(node)
    return _if_known(shape), dtype_of(node)


def _if_known(shape: Shape | None) -> Shape | None:
    return None if shape is None or -1 in shape else shape
