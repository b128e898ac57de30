"""Stated facts as node attrs, so that they travel inside a GraphDef. They belong to the original graph."""

from __future__ import annotations

import json
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from tensorboard.compat.proto.graph_pb2 import GraphDef
from tensorboard.compat.proto.node_def_pb2 import NodeDef

from tb_varhide.errors import VarhideError
from tb_varhide.model.stored import VariableFacts

VARIABLE_ATTR = "_varhide_variable"

_T = TypeVar("_T")


def encode_facts(facts: Any) -> bytes:
    """A dataclass as JSON, without what it does not state."""
    return json.dumps(facts, ensure_ascii=False, default=_stated).encode()


def decode_facts(node: NodeDef, attr: str, cls: type[_T]) -> _T:
    """Fields that a later release added are passed over."""
    try:
        facts: _T = _typed(json.loads(node.attr[attr].s), cls)
    except (ValueError, RecursionError) as error:
        raise VarhideError(f"node {node.name!r} has a damaged {attr} attr: {error}") from None
    return facts


def attached_facts(graph_def: GraphDef, attr: str = VARIABLE_ATTR) -> dict[str, VariableFacts]:
    """The facts that nodes hold in `attr`, by node name. A variable's node has no input."""
    holders = (node for node in graph_def.node if not node.input and attr in node.attr)
    return {node.name: decode_facts(node, attr, VariableFacts) for node in holders}


def _stated(facts: Any) -> dict[str, Any]:
    return {key: value for key in _hints(facts.__class__) if (value := getattr(facts, key)) is not None}


def _typed(value: Any, hint: Any) -> Any:
    if type(value) is hint:
        return value
    origin, arguments, required = _parts(hint)
    if origin in (Union, UnionType):  # always `X | None`
        return None if value is None else _typed(value, arguments[0])
    if required is not None:
        if not isinstance(value, dict):
            raise ValueError("not a JSON object")
        if not required <= value.keys():
            raise ValueError("a field is missing")
        return hint(**{key: _typed(value[key], own) for key, own in _hints(hint).items() if key in value})
    if origin is tuple and isinstance(value, list):
        return tuple(_typed(item, arguments[0]) for item in value)
    if origin is Literal and value in arguments:
        return value
    raise ValueError("a field has the wrong type")


@cache
def _parts(hint: Any) -> tuple[Any, tuple[Any, ...], frozenset[str] | None]:
    """A hint's origin and arguments, and of a dataclass the fields that have no default."""
    if is_dataclass(hint):
        return None, (), frozenset(field.name for field in fields(hint) if field.default is MISSING)
    return get_origin(hint), get_args(hint), None


_hints = cache(get_type_hints)
