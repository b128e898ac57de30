"""Undo all that a forward pass does to a model. Memory is copied only just before something writes to it."""

from __future__ import annotations

import operator
from contextlib import ExitStack
from typing import Any

import torch

from tb_varhide.frameworks.pytorch.live.tensors import storage_of

Container = dict[Any, Any] | list[Any]


class Guard(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[int, object] = {}  # by id; holding an object keeps its id from being reused
        self._unsaved: dict[int | None, torch.Tensor] = {}

    def __enter__(self) -> Guard:
        self.callback(torch.set_rng_state, torch.get_rng_state())
        self.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        if torch.cuda.is_initialized():
            self.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        if torch.backends.mps.is_available():
            self.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        return self

    def keep_module(self, module: torch.nn.Module) -> None:
        """Its attributes, among them its mode, and the contents of the lists and dicts that it holds."""
        if self._is_new(module):
            if isinstance(module, torch.jit.ScriptModule):  # whose attributes are not in Python
                for name, value in (("training", module.training), *module._buffers.items()):
                    self.callback(setattr, module, name, value)
            containers = [v for v in (vars(module), *vars(module).values()) if isinstance(v, (dict, list))]
            self.callback(_refill, [(container, _contents(container)) for container in containers])

    def keep_tensor(self, tensor: torch.Tensor) -> None:
        if not self._is_new(tensor):
            return
        data = tensor.detach()
        if not tensor.is_meta:
            self._unsaved.setdefault(storage_of(tensor), data)
        if tensor.is_leaf:
            self.callback(_reset, tensor, data, tensor.requires_grad, tensor.grad)
            tensor.grad = None  # a backward pass would add to it in place

    def keep_generator(self, generator: torch.Generator) -> None:
        if self._is_new(generator):
            self.callback(generator.set_state, generator.get_state())

    def before_write(self, storage: int) -> None:
        if (data := self._unsaved.pop(storage, None)) is not None:
            memory = data.untyped_storage()
            self.callback(_refill_storage, memory, memory.clone())

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self._kept
        self._kept[id(value)] = value
        return is_new


def _contents(container: Container) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else container[:]


def _refill(saved: list[tuple[Container, list[Any]]]) -> None:
    for container, before in saved:
        if not (container or before):  # as are most of a module's dicts of hooks
            continue
        now = _contents(container)
        if len(now) == len(before) and all(map(operator.is_, now, before)):
            continue
        container.clear()
        if isinstance(container, dict):
            container.update(zip(before, before[len(before) // 2 :], strict=False))
        else:
            container.extend(before)


def _refill_storage(memory: torch.UntypedStorage, saved: torch.UntypedStorage) -> None:
    if memory.nbytes() != saved.nbytes():
        memory.resize_(saved.nbytes())
    memory.copy_(saved)


def _reset(tensor: torch.Tensor, data: torch.Tensor, requires_grad: bool, grad: torch.Tensor | None) -> None:
    if not tensor.is_leaf:  # an activation was written into it
        tensor.detach_()
    if (storage_of(tensor), tensor.shape, tensor.dtype) != (storage_of(data), data.shape, data.dtype):
        tensor.data = data
    if tensor.requires_grad != requires_grad:
        tensor.requires_grad_(requires_grad)
    tensor.grad = grad
