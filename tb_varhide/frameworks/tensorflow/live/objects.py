"""The layers, modules and variables that a model or a function can reach, and where each sits."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from tb_varhide.frameworks.keras.live.objects import keras_version
from tb_varhide.frameworks.live.members import WRAPPED, Member, is_tf_function, leads_on, members
from tb_varhide.frameworks.tensorflow.live.inputs import valid_name


@dataclass(frozen=True)
class Owner:
    """An object that can hold variables."""

    value: Any
    path: tuple[str, ...]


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
            elif not _is_owner(owner.value) and leads_on(member, owner.value):
                path = owner.path
            else:
                continue
            seen.add(id(member.value))
            queue.append(Owner(member.value, path))
    return owners


def is_variable(value: Any) -> bool:
    return isinstance(value, tf.Variable) or keras_version(value, "Variable") == 3


def _is_owner(value: Any) -> bool:
    if is_variable(value) or is_tf_function(value):
        return False
    return isinstance(value, tf.__internal__.tracking.AutoTrackable) or any(
        keras_version(value, base) for base in ("Layer", "Metric", "SeedGenerator", "OptimizerV2")
    )


def _label(member: Member) -> str:
    """A Keras layer's name, a name that the user chose, else the attribute, else the class."""
    value = member.value
    name, class_name = getattr(value, "name", None), type(value).__name__.lower()
    name = name if isinstance(name, str) else class_name
    if keras_version(value) or name.replace("_", "").lower() != class_name.replace("_", ""):
        return valid_name(name)
    return valid_name(name if member.keys or member.attribute in ("", *WRAPPED) else member.attribute)
