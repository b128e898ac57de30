"""A layer's config as node attrs that a person can read."""

from __future__ import annotations

import hashlib
import json
from typing import Any

from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.frameworks.keras.files.document import IDENTITY, SHARED_ID, JsonObject, is_serialized_object

MAX_ATTRS = 100
MAX_KEY_LENGTH = 100
MAX_TEXT_LENGTH = 1000

_BOOKKEEPING = frozenset({"module", "registered_name", "build_config", "compile_config", SHARED_ID, IDENTITY})
_POLICIES = frozenset({"DTypePolicy", "FloatDTypePolicy", "Policy"})
_CODE = "<compiled code>"


def config_node(class_name: str, config: JsonObject) -> NodeDef:
    """A nameless node that holds what all calls of a layer have in common."""
    node = NodeDef(op=_clip(class_name, MAX_KEY_LENGTH).decode() or "Layer")
    for key, value in list(_readable(config).items())[:MAX_ATTRS]:
        # Attrs with a leading underscore are instructions to TensorBoard and to the rewriter.
        if name := _clip(key.lstrip("_"), MAX_KEY_LENGTH).decode():
            set_attr(node, name, value)
    return node


def set_attr(node: NodeDef, name: str, value: Any) -> None:
    """Floats are kept as text, because an attr would round them to 32 bits."""
    if isinstance(value, bool):
        node.attr[name].b = value
    elif isinstance(value, int) and abs(value) < 2**63:
        node.attr[name].i = value
    else:
        node.attr[name].s = _clip(value, MAX_TEXT_LENGTH) if isinstance(value, str) else as_text(value)


def as_text(value: Any) -> bytes:
    return _clip(json.dumps(_readable(value), ensure_ascii=False, sort_keys=True), MAX_TEXT_LENGTH)


def fingerprint(entry: JsonObject) -> bytes:
    """Equal for two mentions of one layer, and for layers that the file does not tell apart."""
    return hashlib.sha256(
        json.dumps(_readable([entry["class_name"], entry["config"]]), sort_keys=True).encode()
    ).digest()


def _readable(value: Any) -> Any:
    if isinstance(value, list):
        return [_readable(item) for item in value]
    if not isinstance(value, dict):
        return value
    if is_serialized_object(value):
        if value["class_name"] == "__lambda__":
            return _CODE
        if value["class_name"] in _POLICIES:
            return _readable(value["config"].get("name"))
        return {key: _readable(item) for key, item in value.items() if key not in _BOOKKEEPING}
    # Keras 2 marks bytecode in `function` with `function_type: lambda`.
    return {
        key: _CODE if value.get(f"{key}_type") == "lambda" else _readable(item) for key, item in value.items()
    }


def _clip(text: str, length: int) -> bytes:
    return (text if len(text) <= length else text[: length - 3] + "...").encode(errors="replace")
