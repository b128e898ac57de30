"""Undo all that a look does to PyTorch's state. Memory is copied only just before something writes to it."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any

import torch

from tb_varhide.frameworks.live.snapshot import Snapshot
from tb_varhide.frameworks.pytorch.live.tensors import storage_of, tensors_among

# A loader's workers and a process group's peers go on from where they are.
_LEFT_ALONE = ("torch.utils.data", "torch.utils.tensorboard", "torch.distributed.device_mesh", "torch._C")


class Guard(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.objects = Snapshot(_LEFT_ALONE, self._keep_special)
        self._kept: dict[int, torch.Tensor] = {}  # by id; holding a tensor keeps its id from being reused
        self._leaves: list[tuple[torch.Tensor, torch.Tensor, bool, torch.Tensor | None]] = []
        self._unsaved: dict[int | None, list[torch.Tensor]] = {}  # by storage, as they were

    def __enter__(self) -> Guard:
        self.callback(torch.set_rng_state, torch.get_rng_state())
        self.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        if torch.cuda.is_initialized():
            self.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        if torch.backends.mps.is_available():
            self.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
        self.callback(self.objects.restore)
        self.callback(self._reset_leaves)
        return self

    def keep_tensor(self, tensor: torch.Tensor) -> None:
        if id(tensor) in self._kept:
            return
        self._kept[id(tensor)] = tensor
        data = tensor.detach()  # shares the memory and the count of writes
        if tensor.layout != torch.strided and not tensor.is_nested:
            self.callback(_refill_sparse, tensor, data.clone())
        elif not tensor.is_meta:
            self._unsaved.setdefault(storage_of(tensor), []).append(data)
        if tensor.is_leaf:
            self._leaves.append((tensor, data, tensor.requires_grad, gradient := tensor.grad))
            if gradient is not None:
                tensor.grad = None  # a backward pass would add to it in place

    def keep_optimizer(self, optimizer: Any) -> None:
        """Its tensors too, since it may step within a backward pass, whose ops are not told one by one."""
        self.objects.keep(optimizer)
        for tensor in tensors_among(
            [list(state.values()) for state in optimizer.state.values() if isinstance(state, dict)]
        ):
            self.keep_tensor(tensor)

    def before_write(self, storage: int | None) -> None:
        if views := self._unsaved.pop(storage, None):
            # A backward pass that is pending checks that nothing has written to its tensors.
            for view in views:
                if not view.is_inference():
                    self.enter_context(torch.autograd._unsafe_preserve_version_counter(view))
            memory = views[0].untyped_storage()
            self.callback(_refill_storage, memory, memory.clone())

    def _keep_special(self, value: Any) -> bool:
        """Whether the snapshot need not look inside. A tensor is kept when an op takes it."""
        if isinstance(value, torch.Generator):
            self.callback(value.set_state, value.get_state())
        elif isinstance(value, torch.jit.ScriptModule):  # whose attributes are not in Python
            for module in value.modules():
                for name, item in (("training", module.training), *module._buffers.items()):
                    self.callback(setattr, module, name, item)
        return isinstance(value, torch.Tensor | torch.Generator | torch.jit.ScriptModule)

    def _reset_leaves(self) -> None:
        for tensor, data, requires_grad, gradient in self._leaves:
            if not tensor.is_leaf:  # an activation was written into it
                tensor.detach_()
            if _layout(tensor) != _layout(data):
                tensor.data = data
            if tensor.requires_grad != requires_grad:
                tensor.requires_grad_(requires_grad)
            tensor.grad = gradient


def _layout(tensor: torch.Tensor) -> tuple[object, ...]:
    if tensor.is_nested or (storage := storage_of(tensor)) is None:
        return ()
    return storage, tensor.shape, tensor.dtype, tensor.stride(), tensor.storage_offset()


def _refill_storage(memory: torch.UntypedStorage, saved: torch.UntypedStorage) -> None:
    if memory.nbytes() != saved.nbytes():
        memory.resize_(saved.nbytes())
    memory.copy_(saved)


def _refill_sparse(tensor: torch.Tensor, saved: torch.Tensor) -> None:
    """Its parts can be written through views that it never hears of, so it is always put back."""
    with torch.no_grad(), torch.autograd._unsafe_preserve_version_counter(tensor):
        (tensor.resize_as_sparse_(saved) if tensor.is_sparse_csr else tensor).copy_(saved)
