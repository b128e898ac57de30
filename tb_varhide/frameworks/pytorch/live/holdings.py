"""The modules and the tensors of a model, under the names that its `state_dict` gives them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from types import SimpleNamespace

import torch
from torch import nn

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.members import members
from tb_varhide.model.names import FreshNames

Keys = tuple[str, ...]  # attribute names and indices, from the model down

_OF_EVERY_MODULE = frozenset(vars(nn.Module()))


@dataclass(eq=False)
class HeldModule:
    module: nn.Module
    keys: Keys
    number: int
    is_tracked: bool  # `model.modules()` has it
    tensors: dict[str, HeldTensor] = field(default_factory=dict)  # also those that have another first owner
    children: list[tuple[Keys, HeldModule]] = field(default_factory=list)  # likewise

    @property
    def path(self) -> str:
        return "/".join(self.keys)


@dataclass(eq=False)
class HeldTensor:
    tensor: torch.Tensor
    owner: HeldModule | None
    keys: Keys
    is_buffer: bool
    is_tracked: bool

    @property
    def name(self) -> str:
        return ".".join(self.keys)


class Holdings:
    def __init__(self) -> None:
        self.modules: dict[int, HeldModule] = {}  # by id, each after the module that holds it
        self.tensors: dict[int, HeldTensor] = {}
        self._loose_names = FreshNames(())

    def add_models(self, models: list[tuple[Keys, nn.Module]]) -> None:
        """What is registered comes first, so that a plain list of the same layers changes nothing."""
        start = len(self.modules)
        for keys, model in models:
            self._add(model, keys, is_tracked=True)
        self._add_unregistered(start)

    def add_loose_module(self, module: nn.Module, caller: Keys) -> HeldModule:
        """One that the model calls, but that no attribute of it leads to."""
        start = len(self.modules)
        held = self._add(module, self._fresh(caller, type(module).__name__), is_tracked=False)
        self._add_unregistered(start)
        return held

    def add_loose_tensor(self, tensor: torch.Tensor, user: HeldModule | None) -> HeldTensor:
        keys = self._fresh(user.keys if user else (), "parameter")
        return self.tensors.setdefault(id(tensor), HeldTensor(tensor, user, keys, False, False))

    def _fresh(self, around: Keys, name: str) -> Keys:
        (path,) = self._loose_names.claim_all(["/".join((*around, f"({name})"))])
        return (*around, path.rpartition("/")[2])

    def _add(self, module: nn.Module, keys: Keys, is_tracked: bool) -> HeldModule:
        if id(module) in self.modules:
            return self.modules[id(module)]
        held = self.modules[id(module)] = HeldModule(module, keys, len(self.modules), is_tracked)
        for tensors, is_buffer in ((module._parameters, False), (module._buffers, True)):
            for name, tensor in tensors.items():
                if tensor is not None:
                    self._add_tensor(held, (name,), tensor, is_buffer, is_tracked)
        for name, child in module._modules.items():
            if child is not None:
                key = _key(name)
                held.children.append(((key,), self._add(child, (*keys, key), is_tracked)))
        return held

    def _add_tensor(
        self, owner: HeldModule, keys: Keys, tensor: torch.Tensor, is_buffer: bool, is_tracked: bool
    ) -> None:
        held = HeldTensor(tensor, owner, (*owner.keys, *keys), is_buffer, is_tracked)
        if nn.parameter.is_lazy(tensor):
            raise VarhideError(f"{held.name!r} has no shape yet; call the model once, so that it is made")
        owner.tensors[".".join(keys)] = self.tensors.setdefault(id(tensor), held)

    def _add_unregistered(self, start: int) -> None:
        pending = list(self.modules.values())[start:]
        for holder in pending:
            for keys, value in _unregistered(holder.module):
                if isinstance(value, nn.Module) and id(value) not in self.modules and has_tensors(value):
                    count = len(self.modules)
                    holder.children.append((keys, self._add(value, (*holder.keys, *keys), is_tracked=False)))
                    pending += list(self.modules.values())[count:]
                elif is_weight(value) and id(value) not in self.tensors:
                    self._add_tensor(holder, keys, value, is_buffer=False, is_tracked=False)


def has_tensors(module: nn.Module) -> bool:
    """An unregistered module without any is no more than a function."""
    return next(chain(module.parameters(), module.buffers()), None) is not None


def is_weight(value: object) -> bool:
    return isinstance(value, nn.Parameter) or (
        isinstance(value, torch.Tensor) and value.requires_grad and value.is_leaf
    )


def _unregistered(module: nn.Module) -> Iterator[tuple[Keys, object]]:
    own = {name: value for name, value in vars(module).items() if name not in _OF_EVERY_MODULE}
    for member in members(SimpleNamespace(**own)):
        yield tuple(map(_key, (member.attribute, *member.keys))), member.value


def _key(name: str) -> str:
    return name.replace("/", "_") or "unnamed"
