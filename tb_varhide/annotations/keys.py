"""The attrs of the annotation format. Stored graphs depend on these names and meanings."""

from __future__ import annotations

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
