"""A node with JAX's abstract values and a primitive's parameters as its attrs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from tb_varhide.frameworks.builder import GraphBuilder, Scope, Shape, Value

_LONGEST_SETTING = 200


def add_node(
    builder: GraphBuilder,
    scope: Scope,
    op: str,
    inputs: list[Value],
    types: Sequence[Any],
    name: str | None = "",
    settings: Mapping[str, object] | None = None,
) -> list[Value]:
    """`types` are the abstract values of the results."""
    node = builder.add(op, inputs, list(map(_shape, types)), scope, name)
    for key, value in (settings or {}).items():
        if isinstance(value, bool):
            node.attrs[key] = value
        # An object's default text holds its address, which would differ from run to run.
        elif value is not None and len(text := str(value)) <= _LONGEST_SETTING and " at 0x" not in text:
            node.attrs[key] = text
    node.dtype = str(getattr(types[0], "dtype", "")) if types else ""
    return [Value(node, port) for port in range(len(types))]


def _shape(abstract: Any) -> Shape:
    return [size if isinstance(size, int) else None for size in getattr(abstract, "shape", ())]
