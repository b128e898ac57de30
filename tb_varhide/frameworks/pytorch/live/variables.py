"""A node for each parameter and buffer. Parameters that lie in the same memory are one variable."""

from __future__ import annotations

from collections.abc import Iterable

import torch

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.holdings import HeldModule, HeldTensor
from tb_varhide.frameworks.pytorch.live.tape import Node, Scope, Tape, Value
from tb_varhide.frameworks.pytorch.live.tensors import (
    Extent,
    covers,
    dtype_of,
    extent_of,
    overlap,
    shape_of,
    storage_of,
)
from tb_varhide.model.facts import VARIABLE_ATTR, encode_facts
from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.stored import VariableFacts, VariableKind


class Variables:
    def __init__(self, tape: Tape, dataflow: Dataflow) -> None:
        self._tape, self._dataflow = tape, dataflow
        self.nodes: dict[HeldTensor, Node] = {}
        self.stored_in: dict[HeldTensor, HeldTensor] = {}  # of those that lie within another
        self._by_storage: dict[int | None, list[HeldTensor]] = {}
        self._overlapping: list[tuple[HeldTensor, HeldTensor]] = []

    def add(self, tensors: Iterable[HeldTensor]) -> None:
        new = [held for held in tensors if held not in self.nodes and held not in self.stored_in]
        self._find_aliases(new)
        for held in new:
            self._by_storage.setdefault(storage_of(held.tensor), []).append(held)
            if held not in self.stored_in:
                op = ops.BUFFER if held.is_buffer else ops.PARAMETER
                self.nodes[held] = self._dataflow.variable(held.tensor, op, held.name)

    def view_of(self, tensor: torch.Tensor) -> Value | None:
        """For a tensor that was made from a variable before the forward pass, and shares its memory."""
        beside = self._by_storage.get(storage_of(tensor), ())
        part = next((held for held in beside if held.tensor is tensor or overlap(held.tensor, tensor)), None)
        if part is None:
            return None
        whole = self.stored_in.get(part, part)
        value = Value(self.nodes[whole])
        if (whole.tensor.shape, whole.tensor.stride()) == (tensor.shape, tensor.stride()):
            return value
        node = self._tape.add(
            "view" if covers(tensor, whole.tensor) else "slice", [value], [shape_of(tensor)]
        )
        node.definition.attr[ops.ARGUMENTS_ATTR].s = f"{tensor.storage_offset()}, {shape_of(tensor)}".encode()
        return Value(node)

    def place(self, first_calls: dict[tuple[str, ...], Scope]) -> None:
        """In the first call of its owner, or of the nearest module around that was called."""
        for held, node in self.nodes.items():
            depth = next((n for n in reversed(range(len(held.keys))) if held.keys[:n] in first_calls), 0)
            scope = first_calls.get(held.keys[:depth], self._tape.root)
            self._tape.move(node, scope, ".".join(held.keys[depth:]))

    def state_facts(self) -> dict[str, VariableFacts]:
        """Once the nodes have their names, and the model is as it was."""
        stated = {}
        for held, node in self.nodes.items():
            stated[node.name] = _facts(held)
            node.definition.attr[VARIABLE_ATTR].s = encode_facts(stated[node.name])
        return stated

    def held_by(self, module: HeldModule) -> list[HeldTensor]:
        return [self.stored_in.get(held, held) for held in module.tensors.values()]

    def notes(self) -> list[str]:
        return [
            f"{part.name} lies in the memory of {whole.name}, and is counted as that. "
            "They are two tensors, so each has a gradient of its own."
            for part, whole in self.stored_in.items()
            if not part.is_buffer
        ]

    def blind_spots(self) -> list[BlindSpot]:
        return [
            BlindSpot(self.nodes[a].scope.name, f"a part of {a.name} lies in the memory of {b.name}")
            for pair in self._overlapping
            for a, b in (pair, pair[::-1])
        ]

    def _find_aliases(self, tensors: list[HeldTensor]) -> None:
        """Sweep over the addresses, larger tensors first. The parts of one flat buffer share nothing."""
        extents = [(extent, held) for held in tensors if (extent := extent_of(held.tensor))]
        extents.sort(key=lambda item: (item[0].space, item[0].start, -item[0].end, item[1].is_buffer))
        around: list[tuple[Extent, HeldTensor]] = []
        for extent, held in extents:
            around = [(e, other) for e, other in around if e.space == extent.space and e.end > extent.start]
            if whole := next((other for _, other in around if covers(other.tensor, held.tensor)), None):
                self.stored_in[held] = whole
            else:
                self._overlapping += [(o, held) for _, o in around if overlap(o.tensor, held.tensor)]
                around.append((extent, held))


def _kind(held: HeldTensor) -> VariableKind:
    """A table of indices or a mask is no part of what a model has learned, so its users share nothing."""
    if not held.is_buffer:
        return "weight"
    return "other" if held.tensor.dim() and held.tensor.dtype in (torch.int64, torch.bool) else "state"


def _facts(held: HeldTensor) -> VariableFacts:
    return VariableFacts(
        held.name,
        shape_of(held.tensor),
        dtype_of(held.tensor),
        trainable=held.tensor.requires_grad and not held.is_buffer,
        module=held.owner.path if held.owner else None,
        kind=_kind(held),
        tracked=held.is_tracked,
    )
