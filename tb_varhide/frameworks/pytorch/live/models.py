"""The outermost modules behind what was given to record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from torch import nn

from tb_varhide.frameworks.live.members import WRAPPED, leads_on, members
from tb_varhide.frameworks.live.subjects import Subject
from tb_varhide.frameworks.pytorch.live.holdings import Keys
from tb_varhide.frameworks.pytorch.naming import distinct


def named_models(subjects: Sequence[Subject]) -> list[tuple[Keys, nn.Module]]:
    """A single model has no name, so that its tensors are named as in its `state_dict`."""
    found: dict[int, tuple[str, nn.Module]] = {}
    for subject in subjects:
        for name, module in _modules_behind(subject.model):
            found.setdefault(id(module), (name or subject.name or type(module).__name__, module))
    inner = {id(part) for _, model in found.values() for part in model.modules() if part is not model}
    outer = [(name, model) for name, model in found.values() if id(model) not in inner]
    if len(subjects) == len(outer) == 1 and subjects[0].name is None:
        return [((), outer[0][1])]
    names = distinct([name.replace("/", "_") for name, _ in outer])
    return [((name,), model) for name, (_, model) in zip(names, outer, strict=True)]


def _modules_behind(model: Any) -> Iterator[tuple[str, nn.Module]]:
    """A module itself, or those that a function refers to, under the names that it has for them."""
    if isinstance(model, nn.Module):
        yield "", model
        return
    holders = [model]
    for holder in holders:
        for member in members(holder):
            if isinstance(member.value, nn.Module):
                yield (
                    "" if member.attribute in WRAPPED else "_".join((member.attribute, *member.keys)),
                    member.value,
                )
            elif leads_on(member, holder) and not any(member.value is known for known in holders):
                holders.append(member.value)
