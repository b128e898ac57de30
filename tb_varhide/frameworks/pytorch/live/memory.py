"""Which tensors lie in the same memory."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import as_strided

from tb_varhide.frameworks.pytorch.live.tensors import storage_of


class Memory:
    """Of a model's variables. The parts of one flat buffer share nothing."""

    def __init__(self) -> None:
        self.within: list[tuple[torch.Tensor, torch.Tensor]] = []  # a tensor, and one that covers it
        self.overlapping: list[tuple[torch.Tensor, torch.Tensor]] = []  # only in part
        self._by_storage: dict[int | None, list[torch.Tensor]] = {}

    def add(self, tensors: Iterable[torch.Tensor]) -> None:
        """Sweeps over the addresses: larger tensors first, and of equals a parameter."""
        extents = [(extent, tensor) for tensor in tensors if (extent := extent_of(tensor))]
        extents.sort(key=lambda own: (own[0].space, own[0].start, -own[0].end, not is_parameter(own[1])))
        around: list[tuple[Extent, torch.Tensor]] = []
        for extent, tensor in extents:
            self._by_storage.setdefault(storage_of(tensor), []).append(tensor)
            around = [(e, other) for e, other in around if e.space == extent.space and e.end > extent.start]
            if wholes := [other for _, other in around if covers(other, tensor)]:
                self.within.append((tensor, wholes[0]))
            else:
                self.overlapping += [(other, tensor) for _, other in around if overlap(other, tensor)]
                around.append((extent, tensor))

    def behind(self, view: torch.Tensor) -> torch.Tensor | None:
        """The variable that a tensor is a view of."""
        return next((own for own in self._by_storage.get(storage_of(view), ()) if overlap(own, view)), None)


def is_parameter(tensor: torch.Tensor) -> bool:
    """Also a plain tensor that is trained as one."""
    return isinstance(tensor, torch.nn.Parameter) or (tensor.requires_grad and tensor.is_leaf)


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
