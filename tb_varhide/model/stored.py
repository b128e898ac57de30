"""What every reader hands on: a graph, with what its file says about it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from tensorboard.compat.proto.graph_pb2 import GraphDef

GraphKind = Literal["ops", "layers", "weights"]
VariableKind = Literal["weight", "state", "metric", "optimizer", "other"]

ATTR_PREFIX = "_varhide_"

# On a node of a layer graph: the name of the node that is the first call of the same layer object.
LAYER_ATTR = "_varhide_layer"


@dataclass(frozen=True)
class VariableFacts:
    """What a file states about one variable. None means that it does not say."""

    name: str | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    trainable: bool | None = None
    synchronization: str | None = None  # AUTO, NONE, ON_WRITE or ON_READ
    aggregation: str | None = None  # NONE, SUM, MEAN or ONLY_FIRST_REPLICA
    shard_of: str | None = None  # the name of the partitioned variable
    copy_of: str | None = None  # the node that holds the first copy of a mirrored variable
    module: str | None = None  # the path of the stated module that owns it
    kind: VariableKind | None = None
    tracked: bool | None = None  # False: a call reads it, but the model does not hold it
    read_elsewhere: bool | None = None  # True: that this graph does not read it is no fault
    gradient: Literal["zero", "nonzero"] | None = None  # what a watched step saw
    gradient_rms: float | None = None  # the root mean square of that gradient
    memory_of: str | None = None  # another parameter over the same memory, which has a gradient of its own
    promised_tie: str | None = None  # the weight that the model's config ties it to, though the two are apart
    cast_from_parameter: bool | None = None  # True: a plain tensor that a cast made of a parameter
    written: bool | None = None  # of a buffer: whether the run wrote to it, which a batch norm does unseen


@dataclass(frozen=True)
class ModelGraph:
    """A GraphDef exactly as its file holds it, and the facts that were stored beside it."""

    graph_def: GraphDef
    kind: GraphKind = "ops"
    variables: Mapping[str, VariableFacts] = field(default_factory=dict)  # by top-level node name
    outputs: tuple[str, ...] = ()  # a signature's tensors; only what they need is shown
    fold_scopes: tuple[tuple[str, str], ...] = ()  # the folds that its rewrite was asked for
    may_be_annotated: bool = True  # False spares a search of the nodes for our attrs

    @property
    def has_flow(self) -> bool:
        """False for a checkpoint, in which a "call" only says that a module holds some tensors."""
        return self.kind != "weights"
