"""Taking a graph from the caller's Python objects."""

from __future__ import annotations

from google.protobuf.message import Message
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.sources.binary import parse_binary


def as_graph_def(obj: object) -> GraphDef:
    """TensorBoard's GraphDef, from itself (not copied), TensorFlow's, or an object with `as_graph_def()`."""
    export = getattr(obj, "as_graph_def", None)
    graph = export() if callable(export) and not isinstance(obj, type) else obj
    if isinstance(graph, GraphDef):
        return graph
    if isinstance(graph, Message) and graph.DESCRIPTOR.name == "GraphDef":
        return parse_binary(graph.SerializeToString(), GraphDef)
    raise VarhideError(f"expected a GraphDef or a tf.Graph, not {type(graph).__name__}{_advice(graph)}")


def _advice(obj: object) -> str:
    if isinstance(obj, str | bytes) or hasattr(obj, "__fspath__"):
        return "; read files with tb_varhide.sources.open_source, and bytes with open_bytes"
    if hasattr(obj, "graph_def"):
        return "; pass its .graph_def"
    if hasattr(obj, "get_concrete_function"):
        return "; pass its .get_concrete_function(...).graph"
    if hasattr(obj, "graph"):
        return "; pass its .graph"
    return "; log a live model with tb_varhide.log_model" if callable(obj) else ""
