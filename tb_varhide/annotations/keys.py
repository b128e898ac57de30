"""The attrs of the annotation format. Stored graphs depend on these names and meanings."""

from __future__ import annotations

import hashlib

import numpy as np

from tb_varhide.model.columns import Columns

FORMAT_VERSION = 1

# On one node of the graph.
FORMAT = "_varhide_format"
CHECKSUMS = "_varhide_checksums"
OUTPUTS = "_varhide_outputs"
FOLDS = "_varhide_folds"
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
    {FORMAT, CHECKSUMS, OUTPUTS, FOLDS, REMOVED, REMOVED_NODES_AT, REMOVED_FUNCTIONS_AT}
    | {ORIGINAL_NAME, ORIGINAL_INPUTS, *ORIGINAL_ATTRS.values(), ADDED}
    | {VARIABLES, USED_BY, CONTROL, SHARING, FACTS}
)

_TEXTS_AT_ONCE = 1_000  # they fit the processor's cache


def checksum(columns: Columns) -> bytes:
    """Of the nodes' names, ops and inputs.

    Not of attrs: their bytes differ between protobuf versions, and text drops unknown fields.
    """
    first_inputs = np.cumsum(np.fromiter([0, *columns.input_counts], np.int64))
    digest = hashlib.sha256(first_inputs.astype("<i8").tobytes())
    for column in (columns.names, columns.ops, columns.inputs):
        for start in range(0, len(column), _TEXTS_AT_ONCE):
            digest.update(b"\0" if start else b"")
            digest.update("\0".join(column[start : start + _TEXTS_AT_ONCE]).encode())
        digest.update(b"\n")
    return digest.hexdigest()[:32].encode()
