"""Graphs for tests: five-node sketches, the logs in fixtures/, and what TensorFlow builds on the spot."""

import json
from functools import cache
from pathlib import Path

from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.sources import open_source
from tb_varhide.sources.convert import as_graph_def

LOGS = Path(__file__).parent.parent / "fixtures" / "graphs"
EXPECTED = json.loads((LOGS / "expected.json").read_text())
RUNS = open_source(LOGS).runs()


def sketch(text):
    """One node a line: `name Op input ...`. The op `Handle` stands for a resource placeholder."""
    graph = GraphDef()
    for name, op, *inputs in (line.split() for line in text.strip().splitlines()):
        node = graph.node.add(name=name, op="Placeholder" if op == "Handle" else op, input=inputs)
        if op == "Handle":
            node.attr["dtype"].type = types_pb2.DT_RESOURCE
    return graph


@cache
def logged(run):
    return open_source(LOGS).select(run).load()


def built(build):
    """The graph that `build(tf.compat.v1)` makes in graph mode."""
    import tensorflow as tf

    with tf.Graph().as_default() as graph:
        build(tf.compat.v1)
    return as_graph_def(graph.as_graph_def())


def traced(function, *shapes, dtype="float32"):
    import tensorflow as tf

    specs = [tf.TensorSpec(shape, dtype) for shape in shapes]
    concrete = tf.function(function, autograph=False).get_concrete_function(*specs)
    return as_graph_def(concrete.graph.as_graph_def(add_shapes=True))


def by_name(graph):
    return {node.name: node for node in graph.node}


def texts(node, key):
    return [text.decode() for text in node.attr[key].list.s] if key in node.attr else []


def source_of(text):
    return text.lstrip("^").split(":")[0]


def arrows(graph, depth=1):
    """The arrows between the boxes at one depth, as the stock tab would draw them."""

    def box(name):
        return "/".join(name.split("/")[:depth])

    pairs = {(box(source_of(text)), box(node.name)) for node in graph.node for text in node.input}
    return {(source, target) for source, target in pairs if source != target}


def new_names(graph):
    """Original name -> name now."""
    key = "_varhide_original_name"
    return {n.attr[key].s.decode() if key in n.attr else n.name: n.name for n in graph.node}
