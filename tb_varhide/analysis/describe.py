"""A variable in a few words, for the report and the details panel."""

from __future__ import annotations

import re

from tb_varhide.analysis.usage import Usage
from tb_varhide.model.kinds import Kind
from tb_varhide.model.names import leaf
from tb_varhide.model.program import Program
from tb_varhide.model.tensors import format_shape
from tb_varhide.model.variables import Variable


def variable_note(variable: Variable, usage: Usage) -> str:
    facts = variable.facts
    tensor = " ".join(filter(None, [facts.dtype, None if facts.shape is None else format_shape(facts.shape)]))
    parts = [
        tensor,
        {True: "trainable", False: "not trainable", None: ""}[facts.trainable],
        facts.synchronization if facts.synchronization != "AUTO" else "",
        facts.aggregation if facts.aggregation != "NONE" else "",
        variable.device,
        usage.kind if usage.kind != "weight" else "",
        f"shared by {usage.computations:,} uses" if usage.shared else "",
        "not used by the model" if usage.kind == "weight" and not usage.forward else "",
    ]
    return ", ".join(filter(None, parts))


def variable_label(program: Program, variable: Variable, usage: Usage) -> str:
    """A trace has lost its variables' names; all that is known of one is how it is applied."""
    if variable.facts.name or not variable.is_handle:
        return re.split(r"[/.]", variable.name)[-1] if variable.facts.module else leaf(variable.name)
    if usage.kind != "weight" or not usage.forward:
        return "state" if usage.kind == "state" else "variable"
    return "bias" if program.kinds.has(usage.forward[0].node, Kind.BIAS) else "weights"
