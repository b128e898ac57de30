"""The attrs of the annotation format. Stored graphs depend on these names and meanings."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable

from tensorboard.compat.proto.node_def_pb2 import NodeDef

FORMAT_VERSION = 1

# On one node of the graph.
FORMAT = "_varhide_format"
CHECKSUM = "_varhide_checksum"
OUTPUTS = "_varhide_outputs"
REMOVED = "_varhide_removed"
REMOVED_NODES_AT = "_varhide_removed_nodes_at"
REMOVED_FUNCTIONS_AT = "_varhide_removed_functions_at"

# For `restore`.
ORIGINAL_NAME = "_varhide_original_name"
ORIGINAL_INPUTS = "_varhide_original_inputs"
ORIGINAL_ATTRS = {
    "_class": "_varhide_original_class",
    "_read_only_resource_inputs": "_varhide_original_read_only_inputs",
}
ADDED = "_varhide_added"

# For people.
VARIABLES = "_varhide_variables"
USED_BY = "_varhide_used_by"
CONTROL = "_varhide_control"
SHARING = "_varhide_sharing"
FACTS = "_varhide_facts"

ALL = frozenset(
    {FORMAT, CHECKSUM, OUTPUTS, REMOVED, REMOVED_NODES_AT, REMOVED_FUNCTIONS_AT}
    | {ORIGINAL_NAME, ORIGINAL_INPUTS, *ORIGINAL_ATTRS.values(), ADDED}
    | {VARIABLES, USED_BY, CONTROL, SHARING, FACTS}
)


def checksum(nodes: Iterable[NodeDef]) -> bytes:
    """Of the nodes' names, ops, devices and inputs.

    Not of attrs: their bytes differ between protobuf versions, and text drops unknown fields.
    """
    digest = hashlib.sha256()
    for node in nodes:
        digest.update("\0".join([node.name, node.op, node.device, *node.input[:], "\n"]).encode())
    return digest.hexdigest()[:32].encode()
