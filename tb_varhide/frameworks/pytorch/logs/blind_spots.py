"""Where a log hides a weight, or which weights are one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.logs.log import Log, module_path
from tb_varhide.model.kinds import Kind
from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.tensors import text_attr

_FLOATS = re.compile(r"{ value : tensor\(\[[][\s,]*[-+]?(?:[0-9]+\.|nan|inf)")


def find_blind_spots(log: Log, places: list[str], misfiled: int) -> Iterator[BlindSpot]:
    if misfiled:
        yield BlindSpot(
            "",
            "the log files weights under other modules of the same name, as PyTorch did up to 1.10; "
            "they are taken to belong to the calls that fetch them",
        )
    for user, reason in (*_constant_weights(log), *_packed_weights(log)):
        yield BlindSpot(places[user], reason, may_use_any_weight=True)
    for node in log.kinds.nodes(Kind.OPAQUE):
        yield BlindSpot(places[node], f"the log leaves out what a {log.graph.ops[node]} does")
    for module in dict.fromkeys(_scripted_modules(log)):
        reason = "it is a TorchScript module, whose weights are logged apart even if they are tied"
        yield BlindSpot(module, reason, may_use_any_weight=True)


def _constant_weights(log: Log) -> Iterator[tuple[int, str]]:
    graph = log.graph
    for node in log.kinds.nodes(Kind.CONSTANT):
        text = text_attr(graph.definition(node), "attr")
        for user in graph.consumers[node]:
            if text.startswith("{ value : Parameter"):
                yield user, "it uses a parameter that the log holds as a nameless constant"
            elif _FLOATS.match(text) and not _makes_a_literal(log, user):
                yield user, "it uses a tensor that the log holds as a constant, as it does a weight's `.data`"


def _makes_a_literal(log: Log, node: int) -> bool:
    """`torch.tensor([0.5, 0.5])` is traced as a constant, a `to` and a `detach`."""
    graph = log.graph
    followers = {graph.ops[user] for user in graph.consumers[node]}
    return graph.ops[node] == "aten::lift_fresh" or (graph.ops[node], followers) == (
        "aten::to",
        {"aten::detach"},
    )


def _packed_weights(log: Log) -> Iterator[tuple[int, str]]:
    """A quantized layer keeps its weights in an object, and no object is logged."""
    graph = log.graph
    for step in log.steps:
        takes_an_object = any(edge in graph.missing for edge in graph.edges_into(step))
        if takes_an_object and not ops.is_logged_op(graph.ops[step]):  # tensorboardX 2.0 leaves out constants
            yield step, "it takes an object that is not logged, such as a quantized layer's packed weights"


def _scripted_modules(log: Log) -> Iterator[str]:
    """Their ops were not traced, and so have neither a shape nor the module's scope."""
    graph = log.graph
    for step in log.steps:
        if "_output_shapes" in graph.definition(step).attr or log.kinds.has(step, Kind.SPLIT | Kind.OPAQUE):
            continue
        for owner in (log.fetches[node].owner for node in log.weights[step]):
            if log.labels[step][-1:] != owner[-1:] and graph.ops[step].startswith("aten::"):
                yield module_path(owner)
