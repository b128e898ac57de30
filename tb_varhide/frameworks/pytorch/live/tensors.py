"""Small questions about tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch._C._functorch import get_unwrapped, is_functorch_wrapped_tensor

from tb_varhide.model.tensors import Shape


def tensors_among(values: Iterable[Any]) -> list[torch.Tensor]:
    """In an op's arguments or results."""
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_among(value)
    return found


def unwrapped(tensor: torch.Tensor) -> torch.Tensor:
    """`vmap` and `grad` hand a function wrappers of its arguments."""
    while is_functorch_wrapped_tensor(tensor):
        tensor = get_unwrapped(tensor)
    return tensor


def shape_of(tensor: torch.Tensor) -> Shape:
    return (-1,) * tensor.dim() if tensor.is_nested else tuple(tensor.shape)


def dtype_of(tensor: torch.Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def storage_of(tensor: torch.Tensor) -> int | None:
    """Equal for the views of one tensor, also on the meta device. A sparse tensor has none."""
    return int(tensor.untyped_storage()._cdata) if torch._C._has_storage(tensor) else None


def version_of(tensor: torch.Tensor) -> int:
    """Counts the writes in place."""
    return 0 if tensor.is_inference() else int(tensor._version)


def local_part(tensor: torch.Tensor) -> torch.Tensor:
    """Of a tensor that is spread over several processes, what this one has. Asking them could hang."""
    return getattr(tensor, "_local_tensor", tensor)
