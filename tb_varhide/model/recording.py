"""What a live model or a model's file states about its modules and calls. It is never inferred again.

A recorder writes it with `state_recording`, `mark_call` and `mark_cut`, and `read_recording` reads it back.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.errors import VarhideError
from tb_varhide.model.facts import decode_facts, encode_facts
from tb_varhide.model.graph import Graph

RECORDING_ATTR = "_varhide_recording"
CALL_ATTR = "_varhide_call"
CUT_ATTR = "_varhide_cut"


@dataclass(frozen=True)
class BlindSpot:
    scope: str  # a scope or a node; "" for the whole graph
    reason: str  # completes "Cannot see into <scope>: ..."
    may_use_any_weight: bool = False  # not only those that the graph gives it


@dataclass(frozen=True)
class ModuleFacts:
    path: str  # unique: the path of the module that holds it, a slash and its own name
    class_name: str | None = None
    trainable: bool | None = None
    closed: bool = False  # a call of it is one node, and the graph shows no op inside
    unlisted_weights: bool = False  # it may hold weights that the graph does not list
    is_layer: bool = False  # one of its library's own layers, whose parts are no part of a diagram
    is_optimizer: bool = False  # its calls apply gradients; it is no part of the model
    # What it holds that has its path under another module: modules by path, variables as "V:" + name.
    also_holds: tuple[str, ...] = ()
    holder: str | None = None  # of an optimizer: the attribute or variable that holds it
    optimizes: tuple[str, ...] | None = None  # of an optimizer: the names of the variables that it was given
    settings: tuple[str, ...] | None = None  # each as "key=value"
    shows_one_step: bool | None = (
        None  # True: a call runs its layer for each step, and the graph has the first
    )
    spare: bool | None = None  # True: a copy that is kept aside on purpose, so that it is no fault if idle


@dataclass(frozen=True)
class Cut:
    """No gradient passes back through a node."""

    op: str  # as the user wrote it: "detach", "no_grad", "stop_gradient"
    place: str | None = None  # "train.py:12". Never a folder, since logs get shared


@dataclass(frozen=True)
class Failure:
    """The model raised, and the graph ends there."""

    scope: str  # of the call that raised
    message: str


@dataclass(frozen=True)
class NamedOutput:
    tensor: str  # as an input string
    name: str


@dataclass(frozen=True)
class Alias:
    path: str  # under which the model holds a module or a variable once more
    first: str  # "M:" and that module's path, or "V:" and that variable's name


@dataclass(frozen=True)
class Misfit:
    """Where the weights that were saved with a model's config differ from what that model holds."""

    missing: tuple[str, ...] = ()
    unexpected: tuple[str, ...] = ()  # by their stored names
    misshapen: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recording:
    framework: str  # whose op types the nodes have
    modules: tuple[ModuleFacts, ...] = ()
    mode: str | None = None  # "training" or "inference"
    outputs: tuple[NamedOutput, ...] = ()
    blind_spots: tuple[BlindSpot, ...] = ()
    notes: tuple[str, ...] = ()  # sentences for the report's reader
    aliases: tuple[Alias, ...] = ()
    has_step: bool | None = None  # True: an optimizer stepped, even if it wrote nothing that the graph shows
    stand_in_batch: int | None = None  # the size that a free batch was run with
    has_stand_in_sizes: bool | None = None  # True: other free sizes were made up too
    failure: Failure | None = None
    states_cuts: bool | None = None  # True: each cut is marked, so that an op's type says nothing of it
    misfit: Misfit | None = None


def state_recording(graph_def: GraphDef, recording: Recording) -> None:
    graph_def.node[0].attr[RECORDING_ATTR].s = encode_facts(recording)


def mark_call(node: NodeDef, module: int, levels_up: int) -> None:
    """State that a scope around `node` is one call of `Recording.modules[module]`. One node a call will do.

    The scope is the node's name less its last `levels_up` parts, so that the mark also holds in a function's
    body, wherever that is expanded. With 0, the node itself is the call.
    """
    node.attr[CALL_ATTR].list.i.extend([module, levels_up])


def mark_cut(node: NodeDef, cut: Cut) -> None:
    node.attr[CUT_ATTR].s = encode_facts(cut)


def read_recording(graph_def: GraphDef) -> Recording | None:
    if not (graph_def.node and RECORDING_ATTR in graph_def.node[0].attr):
        return None
    return decode_facts(graph_def.node[0], RECORDING_ATTR, Recording)


def marked_calls(graph: Graph, recording: Recording) -> Iterator[tuple[str, ModuleFacts]]:
    """Each stated call's scope, with its module."""
    for node, name in enumerate(graph.names):
        attrs = graph.definition(node).attr
        numbers = attrs[CALL_ATTR].list.i[:] if CALL_ATTR in attrs else []
        for module, levels_up in zip(numbers[::2], numbers[1::2], strict=False):
            if not (0 <= module < len(recording.modules) and levels_up >= 0):
                raise VarhideError(f"node {name!r} has a damaged {CALL_ATTR} attr")
            if levels_up <= name.count("/"):
                yield name.rsplit("/", levels_up)[0], recording.modules[module]


def marked_cuts(graph: Graph) -> dict[int, Cut]:
    definitions = enumerate(map(graph.definition, range(len(graph))))
    return {node: decode_facts(own, CUT_ATTR, Cut) for node, own in definitions if CUT_ATTR in own.attr}
