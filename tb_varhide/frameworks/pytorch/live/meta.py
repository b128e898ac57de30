"""Run a model whose weights are on the `meta` device, while the values that depend on no weight stay real.

Code often puts a mask or a range of positions where the weights are, and then branches on it:
`mask.to(hidden.device).all()`. Here that mask stays on the CPU until it meets a weight or an activation.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.op_calls import TAKE_A_TEMPLATE, OpCall
from tb_varhide.frameworks.pytorch.live.tensors import storage_of
from tb_varhide.model.kinds import Kind

LARGEST_REAL = 2**24  # elements
_MOVING = frozenset(("to", "cpu", "type_as"))
_INDEXING = frozenset(("__getitem__", "__setitem__", "index_put", "index_put_"))


class MetaDevice:
    """`on_guess` is told where a test of such a tensor was answered with False."""

    def __init__(self, on_guess: Callable[[], None]) -> None:
        self._on_guess = on_guess
        self._spoiled: dict[int | None, torch.Tensor] = {}  # by storage: real, but written from meta values

    def run(self, function: Callable[..., Any], call: OpCall) -> tuple[Any, torch.Tensor | None]:
        """The result, and the real tensor that it was meant to change, if any."""
        operands = call.taken[:1] if call.name in TAKE_A_TEMPLATE else call.taken
        if ops.kind_of(call.name) & Kind.SHAPE or not any(map(self._lacks_values, operands)):
            return self._real(function, call), None
        if call.name in ("__bool__", "equal", "allclose"):
            self._on_guess()
            return False, None
        if call.name in _MOVING:
            return self._moved(function, call), None
        first = tree_map_only(torch.Tensor, _on_meta, call.args[:1])
        rest, kwargs = tree_map_only(torch.Tensor, self._operand, (call.args[1:], call.kwargs))
        if call.name in _INDEXING:  # a real mask tells how large the result is
            rest = (tree_map_only(torch.Tensor, self._index, call.args[1]), *rest[1:])
        if call.name == "_grouped_mm":  # whose rule for shapes takes only what a GPU's kernel does
            return function(first[0].bfloat16(), rest[0].bfloat16(), *rest[1:], **kwargs).to(
                first[0].dtype
            ), None
        result, target = function(*first, *rest, **kwargs), call.taken[0]
        if not target.is_meta and (ops.is_in_place(call.name) or call.name in ops.IN_PLACE_OPERATORS):
            self._spoiled[storage_of(target)] = target
            return target if result is not None else None, target
        return result, None

    def _real(self, function: Callable[..., Any], call: OpCall) -> Any:
        result = function(*call.args, **call.kwargs)
        if not (isinstance(result, torch.Tensor) and result.is_meta and result.numel() <= LARGEST_REAL):
            return result
        if call.name in _MOVING:
            return call.args[0].to(result.dtype)
        if not call.taken or "device" in call.kwargs or ops.kind_of(call.name) & Kind.SHAPE:
            return function(*call.args, **{**call.kwargs, "device": "cpu"})
        return result

    def _moved(self, function: Callable[..., Any], call: OpCall) -> torch.Tensor:
        """It stays where it is, and takes only the dtype that was asked for."""
        tensor = call.args[0]
        return tensor.to(
            function(torch.empty(0, dtype=tensor.dtype, device="cpu"), *call.args[1:], **call.kwargs).dtype
        )

    def _operand(self, tensor: torch.Tensor) -> torch.Tensor:
        """A real scalar goes with any device, and may be a size."""
        return _on_meta(tensor) if tensor.dim() else self._index(tensor)

    def _lacks_values(self, tensor: torch.Tensor) -> bool:
        return bool(tensor.is_meta or (self._spoiled and storage_of(tensor) in self._spoiled))

    def _index(self, tensor: torch.Tensor) -> torch.Tensor:
        return _on_meta(tensor) if self._lacks_values(tensor) else tensor


def _on_meta(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if tensor.is_meta else tensor.to("meta")
