"""Undo all that a forward pass does to a model. Memory is copied only just before something writes to it."""

from __future__ import annotations

import random
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from tb_varhide.frameworks.pytorch.live.tensors import storage_of


class Guard(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._kept: dict[int, object] = {}  # by id; holding an object keeps its id from being reused
        self._unsaved: dict[int | None, torch.Tensor] = {}

    def __enter__(self) -> Guard:
        self.callback(random.setstate, random.getstate())
        self.callback(np.random.set_state, np.random.get_state())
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
            for container in (vars(module), *vars(module).values()):
                if isinstance(container, dict):
                    self._undo(_refill_dict, container, list(container.items()))
                elif isinstance(container, list):
                    self._undo(_refill_list, container, container[:])

    def keep_tensor(self, tensor: torch.Tensor) -> None:
        if not self._is_new(tensor):
            return
        data = tensor.detach()
        if not tensor.is_meta:
            self._unsaved.setdefault(storage_of(tensor), data)
        if tensor.is_leaf:
            self._undo(_reset, tensor, data, tensor.requires_grad, tensor.grad)
            tensor.grad = None  # a backward pass would add to it in place

    def keep_generator(self, generator: torch.Generator) -> None:
        if self._is_new(generator):
            self._undo(generator.set_state, generator.get_state())

    def before_write(self, storage: int) -> None:
        if (data := self._unsaved.pop(storage, None)) is not None:
            memory = data.untyped_storage()
            self._undo(_refill_storage, memory, memory.clone())

    def _is_new(self, value: object) -> bool:
        is_new = id(value) not in self._kept
        self._kept[id(value)] = value
        return is_new

    def _undo(self, function: Callable[..., object], *arguments: Any) -> None:
        self.callback(function, *arguments)


def _refill_dict(container: dict[Any, Any], items: list[tuple[Any, Any]]) -> None:
    if len(container) != len(items) or any(container.get(key, container) is not item for key, item in items):
        container.clear()
        container.update(items)


def _refill_list(container: list[Any], items: list[Any]) -> None:
    if list(map(id, container)) != list(map(id, items)):
        container[:] = items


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
