"""Which variable each placeholder of a traced graph stands for."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf

from tb_varhide.frameworks.keras.live.objects import keras_version
from tb_varhide.frameworks.live.members import Member, members
from tb_varhide.frameworks.tensorflow.live.objects import Owner, is_variable
from tb_varhide.model.stored import VariableFacts

_DEFAULT_NAME = re.compile(r"[Vv]ariable(_\d+)?")


@dataclass(frozen=True)
class _Found:
    variable: Any  # a tf.Variable
    given_name: str
    object_path: str
    trainable: bool


def variable_facts(graph: Any, owners: list[Owner]) -> dict[str, VariableFacts]:
    """By placeholder name."""
    placeholders = {id(handle): placeholder.op.name for handle, placeholder in graph.captures}
    captured: list[tuple[_Found, list[str]]] = []
    for found in _candidates(graph, owners):
        handles = (id(copy.handle) for copy in _copies(found.variable))
        if nodes := [placeholders.pop(handle) for handle in handles if handle in placeholders]:
            captured.append((found, nodes))

    facts = {}
    for (found, nodes), name in zip(captured, _unique_names([found for found, _ in captured]), strict=True):
        facts[nodes[0]] = first = _describe(found, name)
        facts.update(dict.fromkeys(nodes[1:], replace(first, copy_of=nodes[0])))
    return facts


def distribution_strategy(owners: list[Owner]) -> Any:
    """The strategy under which the variables were made, if any."""
    held = (_backing(m.value) for owner in owners for m in members(owner.value) if is_variable(m.value))
    return next((v.distribute_strategy for v in held if isinstance(v, tf.distribute.DistributedValues)), None)


def _candidates(graph: Any, owners: list[Owner]) -> list[_Found]:
    """Best claim first: an optimizer's list of variables says less than the attribute of a layer."""
    held = [
        (owner, member) for owner in owners for member in members(owner.value) if is_variable(member.value)
    ]
    held.sort(key=lambda pair: (bool(pair[1].keys), not pair[0].path))
    # Keras leaves a variable empty until the layer that owns it is built.
    found = [_found(owner, member) for owner, member in held if _backing(member.value) is not None]
    for copy in graph.variables:
        variable = getattr(getattr(copy, "handle", None), "_distributed_container", lambda: None)()
        found.append(_found(Owner(None, ()), Member(copy if variable is None else variable, "variable")))
    return found


def _found(owner: Owner, member: Member) -> _Found:
    variable = member.value
    given = variable.name.partition(":")[0] if isinstance(variable, tf.Variable) else variable.path
    short = given.rpartition("/")[2]
    if _DEFAULT_NAME.fullmatch(short):
        given, short = "", "_".join([member.attribute.lstrip("_"), *member.keys])
    elif hasattr(owner.value, "apply_gradients"):
        short = given  # or an optimizer's slot would pass for the weight that it is named after
    elif isinstance(variable, tf.Variable) and not keras_version(owner.value) and owner.path:
        given = ""  # a module's variable is named for where it was made, which need not be where it sits
    # Freezing a Keras 2 layer leaves the flag of its variables alone.
    frozen = keras_version(owner.value) is not None and not owner.value.trainable
    return _Found(
        _backing(variable), given, "/".join([*owner.path, short]), variable.trainable and not frozen
    )


def _unique_names(variables: list[_Found]) -> list[str]:
    given = Counter(found.given_name for found in variables)
    taken = {name for name, count in given.items() if name and count == 1}
    names = []
    suffixes: Counter[str] = Counter()
    for found in variables:
        name = found.given_name
        if not name or given[name] > 1:
            name = base = found.object_path
            while name in taken:
                suffixes[base] += 1
                name = f"{base}_{suffixes[base]}"
            taken.add(name)
        names.append(name)
    return names


def _describe(found: _Found, name: str) -> VariableFacts:
    variable = found.variable
    return VariableFacts(
        name=name,
        shape=tuple(variable.shape.as_list()) if variable.shape.is_fully_defined() else None,
        dtype=variable.dtype.name,
        trainable=bool(found.trainable),
        synchronization=variable.synchronization.name,
        aggregation=variable.aggregation.name,
    )


def _backing(variable: Any) -> Any:
    return variable if isinstance(variable, tf.Variable) else variable._value


def _copies(variable: Any) -> Any:
    return variable.values if isinstance(variable, tf.distribute.DistributedValues) else (variable,)
