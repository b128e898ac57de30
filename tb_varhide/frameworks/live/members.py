"""What a Python object holds, and what a function wraps, is bound to or closes over."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, SimpleNamespace
from typing import Any

from tb_varhide.frameworks.live.subjects import derives_from

WRAPPED = ("function", "self")  # how `_attributes` names what a callable stands for
PLAIN = frozenset({str, bytes, int, float, bool, type(None)})


@dataclass(frozen=True)
class Member:
    value: Any
    attribute: str
    keys: tuple[str, ...] = ()  # within the lists and dicts that the attribute holds

    @property
    def name(self) -> str:
        """As the user's code calls it; empty for the object that a function merely stands for."""
        return "" if self.attribute in WRAPPED else "_".join((self.attribute, *self.keys))


def members(value: Any) -> list[Member]:
    return members_among(_attributes(value))


def members_among(named: Mapping[str, Any]) -> list[Member]:
    """Plain attributes come before the contents of containers, and public ones before private."""
    attributes = (Member(item, name) for name, item in named.items() if type(item) not in PLAIN)
    found = [member for attribute in attributes for member in _unpack(attribute, ())]
    return sorted(found, key=lambda member: (bool(member.keys), member.attribute.startswith("_")))


def leads_on(member: Member, holder: Any) -> bool:
    """Follow what a function wraps, is bound to or calls, and the user's own objects, but no library."""
    if member.attribute in WRAPPED or is_tf_function(member.value):
        return True
    value = member.value
    if isinstance(value, type) or inspect.ismodule(value):
        return False
    if inspect.ismethod(value) or isinstance(value, functools.partial | SimpleNamespace):
        return True
    return (value if inspect.isfunction(value) else type(value)).__module__ == getattr(
        holder, "__module__", None
    )


def within_reach(function: Any) -> Iterator[Any]:
    """The callable, and the objects that it refers to. Nearest first."""
    holders, seen = [function], {id(function)}
    yield function
    for holder in holders:
        for member in members(holder):
            if id(member.value) not in seen:
                seen.add(id(member.value))
                yield member.value
                if leads_on(member, holder):
                    holders.append(member.value)


def is_tf_function(value: Any) -> bool:
    return derives_from(value, "tensorflow.PolymorphicFunction")


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that it mentions, also in its comprehensions and inner functions."""
    codes = [code]
    for own in codes:
        codes.extend(filter(inspect.iscode, own.co_consts))
    return list(dict.fromkeys(name for own in codes for name in own.co_names))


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
    if derives_from(value, "torch.Module"):  # which keeps the attributes that are modules apart
        return {**vars(value), "_modules": None, **value._modules}
    return getattr(value, "__dict__", {})


def _free_variables(function: Any) -> dict[str, Any]:
    known = function.__globals__
    found = {name: known[name] for name in names_in(function.__code__) if name in known}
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
            if type(item) not in PLAIN:
                inner = Member(item, member.attribute, (*member.keys, str(key)))
                yield from _unpack(inner, (*enclosing, id(value)))
