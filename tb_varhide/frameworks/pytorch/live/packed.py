"""Weights that are no tensor of their own: those of quantized layers, and those in FSDP's flat parameters."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.pytorch.live.tensors import dtype_of

FLAT_WRAPPER = "torch.FullyShardedDataParallel"
_QUANTIZED = ("quantized", "rnn")  # namespaces of C++ classes


@dataclass(eq=False)
class PackedWeight:
    shape: tuple[int, ...]
    dtype: str
    flat: torch.Tensor | None = None  # the tensor that trains in its stead


class PackedWeights:
    def __init__(self) -> None:
        self._by_pack: dict[int, tuple[Any, list[PackedWeight]]] = {}  # with the pack, so that its id stays
        self._by_module: dict[int, dict[str, PackedWeight]] = {}

    def within(self, pack: Any) -> list[PackedWeight]:
        """Those of a quantized layer's C++ object, or of a tensor that FSDP gave an optimizer."""
        return self._by_pack.get(id(pack), (None, []))[1]

    def of(self, module: nn.Module) -> dict[str, PackedWeight]:
        """By the names that they have in a plain layer."""
        if id(module) not in self._by_module and type(module).__module__.startswith("torch.ao."):
            self._by_module[id(module)] = dict(self._quantized(module))
        return self._by_module.get(id(module), {})

    def find_flat(self, models: Iterable[nn.Module]) -> None:
        if "torch.distributed.fsdp" not in sys.modules:
            return
        wrappers = {own for model in models for own in model.modules() if derives_from(own, FLAT_WRAPPER)}
        for flat in (wrapper._flat_param for wrapper in wrappers if wrapper._flat_param is not None):
            weights = [PackedWeight(tuple(shape), dtype_of(flat), flat) for shape in flat._shapes]
            self._by_pack[id(flat)] = flat, weights
            for place, (info, weight) in enumerate(zip(flat._param_infos, weights, strict=True)):
                self._by_module.setdefault(id(info.module), {})[info.param_name] = weight
                if flat._params:  # `use_orig_params`
                    self._by_pack[id(flat._params[place])] = flat._params[place], [weight]
                    weight.flat = flat if flat._params[place].requires_grad else None
            for tie in flat._shared_param_infos:
                weight = self._by_module[id(tie.prim_module)][tie.prim_param_name]
                self._by_module.setdefault(id(tie.module), {})[tie.param_name] = weight

    def _quantized(self, module: nn.Module) -> Iterator[tuple[str, PackedWeight]]:
        packs = [] if is_pack_holder(module) else list(_packs_of(module))
        for number, pack in enumerate(packs):
            if id(pack) not in self._by_pack:
                weights = [PackedWeight(tuple(own.shape), dtype_of(own)) for own in _unpacked(pack)]
                self._by_pack[id(pack)] = pack, weights
            weights = self.within(pack)
            is_plain = len(packs) == 1 and len(weights) <= 2
            for place, weight in enumerate(weights):
                name = "weight" if len(weight.shape) > 1 else "bias"
                yield name if is_plain else f"{name}_{number}_{place}", weight


def is_pack_holder(module: nn.Module) -> bool:
    """A module that is only there to hold a quantized layer's weights."""
    return type(module).__name__.endswith(("PackedParams", "PackedParameter"))


def _packs_of(module: nn.Module) -> Iterator[Any]:
    for value in vars(module).values():
        if (
            isinstance(value, torch.ScriptObject)
            and value._type().qualified_name().split(".")[-2] in _QUANTIZED
        ):
            yield value
    for child in module.children():
        if is_pack_holder(child) or isinstance(child, nn.ModuleList):
            yield from _packs_of(child)


def _unpacked(state: Any) -> list[torch.Tensor]:
    if isinstance(state, torch.ScriptObject):
        return _unpacked(state.unpack() if state._has_method("unpack") else state.__getstate__())
    if isinstance(state, list | tuple):
        # A recurrent cell lists its biases, and then the packs that hold them too.
        packs = [
            item for item in state if isinstance(item, list) and item and type(item[0]) is torch.ScriptObject
        ]
        return [tensor for item in packs or state for tensor in _unpacked(item)]
    return [state] if isinstance(state, torch.Tensor) else []
