"""Small graphs, and event files that hold them, written without TensorFlow."""

from __future__ import annotations

import time
from collections.abc import Iterable
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.event_files import event_file

FIXTURES = Path(__file__).parents[1] / "fixtures/graphs"

SERIES_LENGTH = 150
AWKWARD_NAMES = [
    "length",
    "__proto__",
    "constructor",
    "<img src=x onerror=document.title='broken'>",
    'a "quoted" -> name; {}',
    "模型",
    "a_name_far_longer_than_any_box_that_the_stock_tab_would_draw_for_it",
]


def node(name: str, op: str, *inputs: str, device: str = "") -> NodeDef:
    return NodeDef(name=name, op=op, input=inputs, device=device)


def chain(names: Iterable[str], op: str = "Relu") -> GraphDef:
    """An input that runs through one op for each further name."""
    first, *others = names
    steps = [node(name, op, source) for source, name in zip([first, *others], others, strict=False)]
    return GraphDef(node=[node(first, "Placeholder"), *steps])


def pipeline() -> GraphDef:
    """Two branches on two devices that meet, with a check that must run before they do."""
    return GraphDef(
        node=[
            node("image", "Placeholder", device="/device:CPU:0"),
            node("label", "Placeholder", device="/device:CPU:0"),
            node("cast", "Cast", "image", device="/device:GPU:0"),
            node("scores", "Softmax", "cast", device="/device:GPU:0"),
            node("target", "Cast", "label", device="/device:CPU:0"),
            node("check", "Assert", "label"),
            node("error", "Sub", "scores", "target", "^check"),
        ]
    )


def series() -> GraphDef:
    graph = chain(["x", "step", *(f"step_{index}" for index in range(1, SERIES_LENGTH))])
    graph.node[1].op = "Cast"
    return graph


def tall() -> GraphDef:
    """Far higher than a screen, with too few ops to be grouped and no numbered names to be stacked."""
    return chain(first + second for first in "abcd" for second in "klmnopqr")


def blocks() -> GraphDef:
    """As tall, but each step is a scope of two ops, or a Cast between two of them."""
    graph = GraphDef(node=[node("x", "Placeholder")])
    for index, step in enumerate(tall().node):
        parts = [(f"block_{step.name}/{op}", op) for op in ("Abs", "Exp")] if index % 2 == 0 else []
        for name, op in parts or [(f"cast_{step.name}", "Cast")]:
            graph.node.append(node(name, op, graph.node[-1].name))
    return graph


def stages() -> GraphDef:
    """Two rows of four like blocks, each of two layers and a skip."""
    graph = GraphDef(node=[node("x", "Placeholder")])
    for width, block in (
        (width, f"{stage}_{n}") for width, stage in ((4, "low"), (8, "high")) for n in range(4)
    ):
        skip = graph.node[-1].name
        for layer in (f"{block}/up", f"{block}/down"):
            source, kernel = graph.node[-1].name, node(f"{layer}/kernel", "VariableV2")
            kernel.attr["shape"].shape.dim.add(size=width)
            kernel.attr["shape"].shape.dim.add(size=width)
            product = node(f"{layer}/MatMul", "MatMul", source, kernel.name)
            graph.node.extend([kernel, product, node(f"{layer}/Relu", "Relu", product.name)])
        graph.node.append(node(f"{block}/sum", "AddV2", skip, graph.node[-1].name))
    return graph


def crossing() -> GraphDef:
    """Six inputs that are joined, and six heads on the result."""
    inputs = [node(f"in_{letter}", "Placeholder") for letter in "abcdef"]
    heads = [node(f"head_{letter}", "Tanh", "concat") for letter in "abcdef"]
    return GraphDef(node=[*inputs, node("concat", "ConcatV2", *(each.name for each in inputs)), *heads])


def compiled() -> GraphDef:
    """A model that was exported from JAX: all that it does with its weights is inside one op."""
    weights = [node("dense/kernel", "VarHandleOp"), node("read", "ReadVariableOp", "dense/kernel")]
    return GraphDef(node=[node("x", "Placeholder"), *weights, node("model", "XlaCallModule", "read", "x")])


def twins() -> GraphDef:
    """A siamese net whose author forgot to reuse the encoder."""
    graph = GraphDef()
    for x, name in [("left", "encoder"), ("right", "encoder_1")]:
        weights = [node(x, "Placeholder"), node(f"{name}/kernel", "VariableV2")]
        graph.node.extend([*weights, node(f"{name}/MatMul", "MatMul", x, f"{name}/kernel")])
    graph.node.append(node("distance", "Sub", "encoder/MatMul", "encoder_1/MatMul"))
    return graph


def cut() -> GraphDef:
    """A step that trains `head`, and whose gradient is stopped before it gets to `body`."""
    graph = GraphDef(node=[node("x", "Placeholder"), node("stop", "StopGradient", "body/MatMul")])
    for name, x in [("body", "x"), ("head", "stop")]:
        graph.node.extend([node(f"{name}/w", "VariableV2"), node(f"{name}/MatMul", "MatMul", x, f"{name}/w")])
    slope = node("gradients/head/MatMul_grad/MatMul", "MatMul", "stop", "head/MatMul")
    graph.node.extend([slope, node("SGD/update", "ApplyGradientDescent", "head/w", slope.name)])
    return graph


def hub() -> GraphDef:
    """A long chain in which every step also takes one mask."""
    graph = tall()
    for step in graph.node[1:]:
        step.op = "Mul"
        step.input.append("mask")
    graph.node.append(node("mask", "Placeholder"))
    return graph


def write_run(folder: Path, graph: GraphDef | bytes, wall_time: float = 1.0) -> None:
    encoded = graph if isinstance(graph, bytes) else graph.SerializeToString()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"events.out.tfevents.{time.time_ns()}.test"
    path.write_bytes(event_file([Event(graph_def=encoded)], wall_time))
