"""The layers, modules and variables that a model or a function can reach, and where each sits."""

from __future__ import annotations

import functools
import inspect
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tb_varhide.capture.inputs import valid_name
from tb_varhide.capture.keras_objects import keras_version

_WRAPPED = ("function", "self")  # how `_attributes` names what a callable stands for


@dataclass(frozen=True)
class Owner:
    """An object that can hold variables."""

    value: Any
    path: tuple[str, ...]


@dataclass(frozen=True)
class Member:
    value: Any
    attribute: str
    keys: tuple[str, ...] = ()  # within the lists and dicts that the attribute holds


def find_owners(root: Any) -> list[Owner]:
    """Nearest first, each under its shortest path."""
    first = Owner(root, (_label(Member(root, "")),) if _is_owner(root) else ())
    owners, seen, taken = [], {id(root)}, {first.path}
    queue = deque([first])
    while queue:
        owner = queue.popleft()
        owners.append(owner)
        for member in members(owner.value):
            if id(member.value) in seen:
                continue
            if _is_owner(member.value):
                path = (*owner.path, _label(member))
                suffix = 0
                while path in taken:
                    suffix += 1
                    path = (*owner.path, f"{_label(member)}_{suffix}")
                taken.add(path)
            elif _leads_to_owners(member, owner.value):
                path = owner.path
            else:
                continue
            seen.add(id(member.value))
            queue.append(Owner(member.value, path))
    return owners


def members(value: Any) -> list[Member]:
    """Plain attributes come before the contents of containers, and public ones before private."""
    found = [
        member for name, item in _attributes(value).items() for member in _unpack(Member(item, name), ())
    ]
    return sorted(found, key=lambda member: (bool(member.keys), member.attribute.startswith("_")))


def is_variable(value: Any) -> bool:
    return isinstance(value, tf.Variable) or keras_version(value, "Variable") == 3


def is_tf_function(value: Any) -> bool:
    return isinstance(value, tf.types.experimental.PolymorphicFunction)


def _attributes(value: Any) -> Mapping[str, Any]:
    if is_tf_function(value):
        return {"function": value.python_function}
    if isinstance(value, functools.partial):
        return {"function": value.func, "args": value.args, **value.keywords}
    if inspect.ismethod(value):
        # tf.function binds a method to a weak stand-in for the object.
        bound = value.__self__
        return {"self": getattr(bound, "target", None) if type(bound).__name__ == "TfMethodTarget" else bound}
    if inspect.isfunction(value):
        return {"function": value.__wrapped__} if hasattr(value, "__wrapped__") else _free_variables(value)
    return getattr(value, "__dict__", {})


def _free_variables(function: Any) -> dict[str, Any]:
    found, codes = {}, [function.__code__]
    for code in codes:  # grows, to take in comprehensions and inner functions
        codes.extend(filter(inspect.iscode, code.co_consts))
        found.update(
            {name: function.__globals__[name] for name in code.co_names if name in function.__globals__}
        )
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # not assigned yet
            continue
    return found


def _unpack(member: Member, enclosing: tuple[int, ...]) -> Iterator[Member]:
    value = member.value
    if not isinstance(value, list | tuple | dict):
        yield member
    elif id(value) not in enclosing:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not isinstance(item, str | bytes | int | float):
                inner = Member(item, member.attribute, (*member.keys, str(key)))
                yield from _unpack(inner, (*enclosing, id(value)))


def _is_owner(value: Any) -> bool:
    if is_variable(value) or is_tf_function(value):
        return False
    return isinstance(value, tf.__internal__.tracking.AutoTrackable) or any(
        keras_version(value, base) for base in ("Layer", "Metric", "SeedGenerator", "OptimizerV2")
    )


def _leads_to_owners(member: Member, holder: Any) -> bool:
    """Follow what a function wraps, is bound to or calls, but not into libraries."""
    if _is_owner(holder):
        return False
    if member.attribute in _WRAPPED or is_tf_function(member.value):
        return True
    return inspect.isfunction(member.value) and member.value.__module__ == getattr(holder, "__module__", None)


def _label(member: Member) -> str:
    """A Keras layer's name, a name that the user chose, else the attribute, else the class."""
    value = member.value
    name, class_name = getattr(value, "name", None), type(value).__name__.lower()
    name = name if isinstance(name, str) else class_name
    if keras_version(value) or name.replace("_", "").lower() != class_name.replace("_", ""):
        return valid_name(name)
    return valid_name(name if member.keys or member.attribute in ("", *_WRAPPED) else member.attribute)
