"""The tensors within a model's arguments and results."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import fields, is_dataclass
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from tb_varhide.frameworks.live.members import PLAIN


class Nest(Protocol):
    """As `tf.nest` and `keras.tree`."""

    def flatten(self, structure: Any, /) -> list[Any]: ...

    def pack_sequence_as(self, structure: Any, leaves: list[Any], /) -> Any: ...


class Leaf(NamedTuple):
    keys: tuple[str, ...]
    tensor: Any
    is_plain: bool  # it lies in containers and dataclasses alone, and in no other object


class ObjectNest:
    """For models that take any object: a dataclass, a batch of graphs, a distribution, a cache."""

    def __init__(self, tensor_class: type) -> None:
        self._tensor_class = tensor_class

    def flatten(self, structure: Any, /) -> list[Any]:
        return [leaf.tensor for leaf in self.leaves(structure)]

    def leaves(self, structure: Any) -> Iterator[Leaf]:
        pending, seen = [Leaf((), structure, True)], dict[int, Any]()
        while pending:
            keys, value, is_plain = leaf = pending.pop()
            if isinstance(value, self._tensor_class):
                yield leaf
            elif _is_new(value, seen):
                is_plain &= isinstance(value, Mapping | list | tuple) or is_dataclass(value)
                for key, part in reversed(_parts(value)):
                    pending.append(
                        Leaf(keys if str(key).startswith("_") else (*keys, str(key)), part, is_plain)
                    )

    def pack_sequence_as(self, structure: Any, leaves: list[Any], /) -> Any:
        """Only what holds a tensor is copied."""
        remaining, seen, copies = iter(leaves), dict[int, Any](), dict[int, Any]()

        def rebuilt(value: Any) -> Any:
            if isinstance(value, self._tensor_class):
                return next(remaining)
            if _is_new(value, seen):
                changed = {key: new for key, part in _parts(value) if (new := rebuilt(part)) is not part}
                if changed:
                    copies[id(value)] = _with_parts(value, changed)
            return copies.get(id(value), value)

        return rebuilt(structure)


def leaf_names(structure: Any, name: str, nest: Nest) -> list[str]:
    """`name` with each leaf's keys, in the order of `nest.flatten`."""
    if isinstance(nest, ObjectNest):
        return ["_".join((name, *leaf.keys)) for leaf in nest.leaves(structure)]
    names = [name] * len(nest.flatten(structure))
    pending = [(name, nest.pack_sequence_as(structure, list(np.arange(len(names)))))]
    for path, part in pending:
        if isinstance(part, np.integer):
            names[part] = path
        elif isinstance(part, Mapping | Sequence):
            pending += [(f"{path}_{key}", item) for key, item in _parts(part)]
    return names


def _is_new(value: Any, seen: dict[int, Any]) -> bool:
    if type(value) in PLAIN or id(value) in seen or (callable(value) and not isinstance(value, Mapping)):
        return False
    seen[id(value)] = value
    return not isinstance(value, ModuleType)


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    if is_dataclass(value) and not hasattr(value, "__dict__"):
        return [(own.name, getattr(value, own.name)) for own in fields(value)]
    return list(getattr(value, "__dict__", {}).items())


def _with_parts(value: Any, changed: Mapping[Any, Any]) -> Any:
    if isinstance(value, tuple):
        items = [changed.get(key, item) for key, item in _parts(value)]
        return tuple.__new__(type(value), items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return {**value, **changed}
    clone = copy.copy(value)
    for key, part in changed.items():
        if isinstance(value, MutableMapping | list):
            clone[key] = part
        else:
            object.__setattr__(clone, key, part)  # also where a dataclass is frozen
    return clone
