"""Find tensors in Python values, and tell which of them lie in the same memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided
from torch._C._functorch import get_unwrapped, is_functorch_wrapped_tensor

from tb_varhide.model.tensors import Shape


class Found(NamedTuple):
    keys: tuple[str, ...]
    tensor: torch.Tensor
    is_plain: bool  # it lies in containers alone, and in no other object


def tensors_among(values: Iterable[Any]) -> list[torch.Tensor]:
    """In an op's arguments or results."""
    found = []
    for value in values:
        if isinstance(value, torch.Tensor):
            found.append(value)
        elif isinstance(value, list | tuple):
            found += tensors_among(value)
    return found


def tensors_within(value: Any) -> Iterator[Found]:
    """In what a model returns, which may be any object: a dataclass, a distribution, a cache."""
    pending, seen = [(tuple[str, ...](), value, True)], set()
    while pending:
        keys, item, is_plain = pending.pop()
        if isinstance(item, torch.Tensor):
            yield Found(keys, item, is_plain)
        elif id(item) not in seen and not callable(item):
            seen.add(id(item))
            parts: Iterable[tuple[Any, Any]]
            if isinstance(item, Mapping):
                parts = item.items()
            elif isinstance(item, list | tuple):
                parts = zip(getattr(item, "_fields", range(len(item))), item, strict=True)
            else:
                parts, is_plain = getattr(item, "__dict__", {}).items(), is_plain and is_dataclass(item)
            pending += reversed([((*keys, str(key)), part, is_plain) for key, part in parts])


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


class Extent(NamedTuple):
    """The bytes from a tensor's first element to its last."""

    space: str
    start: int
    end: int


def extent_of(tensor: torch.Tensor) -> Extent | None:
    if storage_of(tensor) is None or tensor.is_nested or not tensor.numel():
        return None
    # Two storages can hold the same memory, as after `from_numpy`; one without memory has only its identity.
    offset = tensor.storage_offset() * tensor.element_size()
    has_memory = tensor.data_ptr() > offset
    space, start = (
        (str(tensor.device), tensor.data_ptr()) if has_memory else (str(storage_of(tensor)), offset)
    )
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
    return Extent(space, int(start), int(start + (last + 1) * tensor.element_size()))


def overlap(a: torch.Tensor, b: torch.Tensor) -> bool:
    """Whether they have an element in common, which the left and right halves of a matrix have not."""
    first, second = extent_of(a), extent_of(b)
    if not (first and second and first.space == second.space):
        return False
    # These arrays are addresses alone, and are never read.
    origin, low = np.zeros(1, np.uint8), min(first.start, second.start)
    left, right = (
        as_strided(
            as_strided(origin, (extent.start - low + 1,), (1,))[-1:],
            (*tensor.shape, tensor.element_size()),
            (*(stride * tensor.element_size() for stride in tensor.stride()), 1),
        )
        for tensor, extent in ((a, first), (b, second))
    )
    return bool(np.shares_memory(left, right))


def covers(whole: torch.Tensor, part: torch.Tensor) -> bool:
    """Whether each element of `part` is one of `whole`."""
    outer, inner = extent_of(whole), extent_of(part)
    if not (outer and inner and outer.space == inner.space):
        return False
    if outer == inner and (whole.shape, whole.stride()) == (part.shape, part.stride()):
        return True
    has_no_gaps = outer.end - outer.start == whole.numel() * whole.element_size()
    return has_no_gaps and outer.start <= inner.start and inner.end <= outer.end
