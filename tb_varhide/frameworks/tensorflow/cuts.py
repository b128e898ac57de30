"""The ops through which TensorFlow passes no gradient."""

from __future__ import annotations

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.recorded import cuts_by_op
from tb_varhide.model.graph import Graph
from tb_varhide.model.program import BackwardPass, Cuts
from tb_varhide.model.recording import marked_cuts
from tb_varhide.model.tensors import dtype_name

_STOPS = ("StopGradient", "PreventGradient")
_WITHOUT_DERIVATIVE = """PyFunc PyFuncStateless ArgMax ArgMin Multinomial StatelessMultinomial Round Rint
    Floor Ceil Sign FloorDiv Greater GreaterEqual Less LessEqual Equal NotEqual IsFinite IsNan IsInf Where
    Cast"""
_WITH_INDICES = ("TopK", "TopKV2", "MaxPoolWithArgmax")


def find_cuts(graph: Graph, backward: BackwardPass, *, is_recorded: bool) -> Cuts:
    """In an export just a stop counts: it may end in an argmax that the graph for training lacks."""
    is_export = not (is_recorded or backward.seeds or backward.nodes)
    found = cuts_by_op(graph, _STOPS if is_export else [*_STOPS, *_WITHOUT_DERIVATIVE.split()])
    cuts = {node: cut for node, cut in found.items() if not _has_derivative(graph.definition(node))}
    marked = marked_cuts(graph) if is_recorded else {}
    return Cuts(cuts | marked, () if is_export else graph.with_op(_WITH_INDICES))


def _has_derivative(node: NodeDef) -> bool:
    """`gradient_override_map` gives an op another's derivative, and a cast to a float keeps its own."""
    if "_gradient_op_type" in node.attr:
        return True
    if node.op != "Cast":
        return False
    target = dtype_name(node.attr["DstT"].type) if "DstT" in node.attr else ""
    return "int" not in target and target != "bool"
