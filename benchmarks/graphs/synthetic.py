"""Graphs of any size, written directly as protos."""

from __future__ import annotations

import random

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.types_pb2 import DT_FLOAT

_MODULES_PER_BLOCK = 100
_FLOAT_BYTES = 4


def shared_modules(modules: int, calls: int) -> GraphDef:
    """A chain of dense modules, each applied `calls` times in a row: 2 nodes a module and 9 a call."""
    graph = GraphDef()
    signal = _add(graph, "input", "Placeholder", type_attr="dtype")
    for index in range(modules):
        module = f"block{index // _MODULES_PER_BLOCK}/dense{index % _MODULES_PER_BLOCK}"
        kernel = _add(graph, f"{module}/kernel", "VarHandleOp", type_attr="dtype")
        bias = _add(graph, f"{module}/bias", "VarHandleOp", type_attr="dtype")
        for call in range(calls):
            signal = _add_call(graph, f"{module}_{call}" if call else module, signal, kernel, bias)
    return graph


def edited_chain(modules: int, *, is_edited: bool) -> GraphDef:
    """Modules side by side in one scope. The edit makes them 1% more, and changes the gate of each."""
    graph = GraphDef()
    signal = _add(graph, "input", "Placeholder", type_attr="dtype")
    for index in range(modules + (modules // 100 if is_edited else 0)):
        kernel = _add(graph, f"dense_{index}/kernel", "VarHandleOp", type_attr="dtype")
        bias = _add(graph, f"dense_{index}/bias", "VarHandleOp", type_attr="dtype")
        signal = _add_call(graph, f"dense_{index}", signal, kernel, bias)
    for node in graph.node if is_edited else ():
        node.op = node.op.replace("Sigmoid", "Softsign")
    return graph


def frozen(layers: int, width: int) -> GraphDef:
    """Dense layers whose square kernels are constants, random so that compression cannot hide them."""
    graph = GraphDef()
    generator = random.Random(0)
    signal = _add(graph, "input", "Placeholder", type_attr="dtype")
    for index in range(layers):
        kernel = _add(graph, f"dense{index}/kernel", "Const", type_attr="dtype")
        tensor = graph.node[-1].attr["value"].tensor
        tensor.dtype = DT_FLOAT
        tensor.tensor_shape.dim.add(size=width)
        tensor.tensor_shape.dim.add(size=width)
        tensor.tensor_content = generator.randbytes(_FLOAT_BYTES * width * width)
        signal = _add(graph, f"dense{index}/MatMul", "MatMul", signal, kernel)
    return graph


def _add_call(graph: GraphDef, scope: str, signal: str, kernel: str, bias: str) -> str:
    kernel = _add(graph, f"{scope}/MatMul/ReadVariableOp", "ReadVariableOp", kernel, type_attr="dtype")
    bias = _add(graph, f"{scope}/BiasAdd/ReadVariableOp", "ReadVariableOp", bias, type_attr="dtype")
    product = _add(graph, f"{scope}/MatMul", "MatMul", signal, kernel)
    biased = _add(graph, f"{scope}/BiasAdd", "BiasAdd", product, bias)
    gate = _add(graph, f"{scope}/Sigmoid", "Sigmoid", biased)
    value = _add(graph, f"{scope}/Tanh", "Tanh", biased)
    gated = _add(graph, f"{scope}/mul", "Mul", gate, value)
    residual = _add(graph, f"{scope}/add", "AddV2", gated, signal)
    return _add(graph, f"{scope}/Relu", "Relu", residual)


def _add(graph: GraphDef, name: str, op: str, *inputs: str, type_attr: str = "T") -> str:
    graph.node.add(name=name, op=op, input=inputs).attr[type_attr].type = DT_FLOAT
    return name
