"""Which variable each placeholder of a traced graph stands for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def captured_variables(graph: Any, known: Sequence[Any]) -> list[tuple[Any, list[str]]]:
    """Each with its placeholders, of which a mirrored variable has several."""
    placeholders = {id(handle): placeholder.op.name for handle, placeholder in graph.captures}
    captured = []
    for variable in [*known, *map(_whole, graph.variables)]:
        handles = (id(copy.handle) for copy in _copies(backing(variable)))
        if nodes := [placeholders.pop(handle) for handle in handles if handle in placeholders]:
            captured.append((variable, nodes))
    return captured


def backing(variable: Any) -> Any:
    """The `tf.Variable`. Keras leaves one of its own without, until the layer that owns it is built."""
    return variable if isinstance(variable, tf.Variable) else variable._value


def distribution_strategy(variables: Sequence[Any]) -> Any:
    """The strategy under which the variables were made, if any."""
    distributed = (v for v in map(backing, variables) if isinstance(v, tf.distribute.DistributedValues))
    return next((variable.distribute_strategy for variable in distributed), None)


def _whole(copy: Any) -> Any:
    variable = getattr(getattr(copy, "handle", None), "_distributed_container", lambda: None)()
    return copy if variable is None else variable


def _copies(variable: Any) -> Any:
    if variable is None:
        return ()
    return variable.values if isinstance(variable, tf.distribute.DistributedValues) else (variable,)
