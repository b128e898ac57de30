"""Telling the model in a trace from the rest. A trace has a graph for each function and eager op that ran."""

from __future__ import annotations

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.types_pb2 import DT_RESOURCE

from tb_varhide.model.recording import RECORDING_ATTR

_BOUNDARY = frozenset({"_Arg", "_DeviceArg", "_Retval", "_DeviceRetval"})
_CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})


def is_eager_stub(graph_def: GraphDef) -> bool:
    """Whether it only wraps an op that ran eagerly. In a function, some op feeds another."""
    boundary = {node.name for node in graph_def.node if node.op in _BOUNDARY}
    if not boundary or RECORDING_ATTR in graph_def.node[0].attr:
        return False
    ops = (node for node in graph_def.node if node.op not in _BOUNDARY)
    return all(node.op not in _CALLS and boundary.issuperset(node.input) for node in ops)


def takes_variables(graph_def: GraphDef) -> bool:
    arguments = (node for node in graph_def.node if node.op in _BOUNDARY and "T" in node.attr)
    return any(node.attr["T"].type == DT_RESOURCE for node in arguments)
