"""`nn.Module`s, their parameters and their buffers, under the names that a `state_dict` gives them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import chain
from typing import Any

import torch
from torch import nn

from tb_varhide.frameworks.live.library import Inventory, Library, Role, Signature
from tb_varhide.frameworks.live.members import Member, members_among
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.pytorch.live.memory import is_parameter
from tb_varhide.frameworks.pytorch.live.packed import (
    FLAT_WRAPPER,
    PackedWeight,
    PackedWeights,
    is_pack_holder,
)
from tb_varhide.frameworks.pytorch.live.tensors import dtype_of, shape_of
from tb_varhide.model.stored import VariableFacts, VariableKind

_OF_EVERY_MODULE = frozenset(vars(nn.Module()))
_AXES = {"2d": 2, "3d": 3}
PARALLEL = (nn.DataParallel, nn.parallel.DistributedDataParallel)


class ModuleLibrary(Library):
    """Serves one recording. `check` is shown each module before anything of it is read."""

    packages = ("torch", "builtins")
    goes_by_attribute = True

    def __init__(self, check: Callable[[nn.Module], None] = lambda module: None) -> None:
        self._check = check
        self.packed = PackedWeights()
        self.casts: set[int] = set()  # of the plain tensors that a cast made of a parameter
        self._buffers: set[int] = set()
        self._registered: dict[int, list[Member]] = {}

    def role(self, value: Any) -> Role | None:
        if isinstance(value, torch.Tensor):
            is_held = id(value) in self._buffers or id(value) in self.casts
            return "variable" if is_held or is_parameter(value) else None
        return (
            "module" if isinstance(value, nn.Module) else "variable" if type(value) is PackedWeight else None
        )

    def registered(self, module: Any) -> list[Member]:
        if id(module) not in self._registered:
            self._registered[id(module)] = list(self._register(module))
        return self._registered[id(module)]

    def parts(self, module: Any) -> list[Member]:
        known = _OF_EVERY_MODULE | packed.keys() if (packed := self.packed.of(module)) else _OF_EVERY_MODULE
        own = {name: value for name, value in vars(module).items() if name not in known}
        return [member for member in members_among(own) if self._is_loose_part(member.value, module)]

    def class_name(self, module: Any) -> str:
        is_scripted = isinstance(module, torch.jit.RecursiveScriptModule)
        return str(module.original_name) if is_scripted else type(module).__name__

    def settings(self, module: Any) -> Mapping[str, Any]:
        own = {name: value for name, value in vars(module).items() if name not in _OF_EVERY_MODULE}
        # One number stands for each axis: that of a `MaxPool2d(3)` is 3x3.
        if isinstance(size := own.get("kernel_size"), int) and (
            axes := _AXES.get(type(module).__name__[-2:])
        ):
            own["kernel_size"] = (size,) * axes
        return own | (
            {"bias": module._parameters["bias"] is not None} if "bias" in module._parameters else {}
        )

    def spares(self, module: Any) -> list[Any]:
        """PEFT keeps the original of each of its `modules_to_save`, and runs a copy."""
        return [module.original_module] if derives_from(module, "peft.ModulesToSaveWrapper") else []

    def variable_facts(self, variable: Any) -> VariableFacts:
        if isinstance(variable, PackedWeight):
            trains = variable.flat is not None and variable.flat.requires_grad
            return VariableFacts(None, variable.shape, variable.dtype, trains)
        shape = None if nn.parameter.is_lazy(variable) else shape_of(variable)
        trains = variable.requires_grad and id(variable) not in self._buffers
        return VariableFacts(None, shape, dtype_of(variable), trains)

    def is_buffer(self, variable: Any, module: Any) -> bool:
        return id(variable) in self._buffers

    def stated_kind(self, variable: Any, *, is_tracked_weight: bool) -> VariableKind:
        """A table of indices or a mask is no part of what a model has learned, so its users share nothing."""
        if id(variable) not in self._buffers:
            return "weight"
        return "other" if variable.dim() and variable.dtype in (torch.int64, torch.bool) else "state"

    def inventory(self, module: Any) -> Inventory:
        modules, seen, variables = [module], set(), list[Any]()
        for own in modules:
            for member in self.registered(own):
                if id(member.value) not in seen:
                    seen.add(id(member.value))
                    (modules if isinstance(member.value, nn.Module) else variables).append(member.value)
        return Inventory(set(map(id, variables)), None)

    def signature(self, model: Any) -> Signature:
        return Signature(forward_of(model), prefers_keywords=True)

    def _register(self, module: nn.Module) -> Iterator[Member]:
        self._check(module)
        packed = self.packed.of(module)
        yield from (Member(weight, name) for name, weight in packed.items())
        self._buffers.update(id(own) for own in module._buffers.values() if not isinstance(own, nn.Parameter))
        for name, value in chain(module._parameters.items(), module._buffers.items()):
            if value is not None and name not in packed and not self.packed.within(value):
                yield Member(value, name)
        for name, child in module._modules.items():
            self._check(child)
            if child is not None and not is_pack_holder(child):
                yield Member(child.module if derives_from(child, FLAT_WRAPPER) else child, name)

    def _is_loose_part(self, value: Any, module: nn.Module) -> bool:
        if isinstance(value, nn.Module):
            return has_tensors(value)
        lost = _parameter_behind_cast(value) if isinstance(value, torch.Tensor) else None
        if lost is not None and not any(lost is own for own in module.parameters()):
            self.casts.add(id(value))
        return self.role(value) is not None or isinstance(value, torch.optim.Optimizer)


def has_tensors(module: nn.Module) -> bool:
    """An unregistered module without any is no more than a function."""
    return any(own._parameters or own._buffers or is_pack_holder(own) for own in module.modules())


def forward_of(model: Any) -> Any:
    """The function whose parameters say what a model takes. A wrapper takes what its module does."""
    if isinstance(model, PARALLEL) or derives_from(model, FLAT_WRAPPER):
        return forward_of(model.module)
    if derives_from(model, "torch.OptimizedModule"):
        return forward_of(model._orig_mod)
    return model.forward if isinstance(model, nn.Module) else model


def _parameter_behind_cast(tensor: torch.Tensor) -> torch.Tensor | None:
    """`nn.Parameter(w).to(device)` is a plain tensor, which `parameters()` leaves out."""
    step = tensor.grad_fn
    while step is not None and step.name() == "ToCopyBackward0":
        step = step.next_functions[0][0]
    return source if isinstance(source := getattr(step, "variable", None), nn.Parameter) else None
