"""Variable facts as a node attr, so that they travel inside a GraphDef."""

from __future__ import annotations

import json
from dataclasses import asdict

from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.errors import VarhideError
from tb_varhide.sources.model import VariableFacts

# Written by `capture`. It is part of the original graph, so `restore` keeps it.
VARIABLE_ATTR = "_varhide_variable"

_HOLDERS = frozenset({"Placeholder", "_Arg", "VarHandleOp", "Variable", "VariableV2"})
_TEXT_FIELDS = ("name", "dtype", "synchronization", "aggregation", "shard_of", "copy_of")


def encode_facts(facts: VariableFacts) -> bytes:
    known = {key: value for key, value in asdict(facts).items() if value is not None}
    return json.dumps(known, ensure_ascii=False).encode()


def attached_facts(graph_def: GraphDef, attr: str = VARIABLE_ATTR) -> dict[str, VariableFacts]:
    """The facts that nodes hold in `attr`, by node name."""
    found = {}
    for node in graph_def.node:
        if node.op in _HOLDERS and attr in node.attr:
            try:
                found[node.name] = _decode(node.attr[attr].s)
            except (ValueError, RecursionError) as error:
                raise VarhideError(f"node {node.name!r} has a damaged {attr} attr: {error}") from None
    return found


def _decode(text: bytes) -> VariableFacts:
    fields = json.loads(text)
    if not isinstance(fields, dict):
        raise ValueError("not a JSON object")
    shape, trainable = fields.get("shape"), fields.get("trainable")
    texts = {key: fields.get(key) for key in _TEXT_FIELDS}
    if not (
        all(isinstance(value, str | None) for value in texts.values())
        and isinstance(trainable, bool | None)
        and (shape is None or (isinstance(shape, list) and all(isinstance(size, int) for size in shape)))
    ):
        raise ValueError("a field has the wrong type")
    return VariableFacts(shape=None if shape is None else tuple(shape), trainable=trainable, **texts)
