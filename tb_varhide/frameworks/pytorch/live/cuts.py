"""Where a gradient stops. Autograd says so: an op took a tensor that requires a gradient, and gave none."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.live.places import user_place
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.values import Values
from tb_varhide.model.kinds import Kind
from tb_varhide.model.recording import Cut

DETACHING = frozenset(("detach", "detach_", "data"))


class Cuts:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._no_grad: Cut | None = None  # the block that turned gradients off
        self.functions: list[Cut] = []  # the `autograd.Function`s that are running

    def note_switch(self) -> None:
        """Gradients were turned on or off. Of nested blocks, the outermost is the cause."""
        is_off = not (torch.is_grad_enabled() or self.functions)
        self._no_grad = (self._no_grad or Cut("no_grad", user_place())) if is_off else None

    def of(self, name: str, taken: Sequence[torch.Tensor], made: Sequence[torch.Tensor]) -> Cut | None:
        if any(tensor.requires_grad for tensor in made) or ops.kind_of(name) & Kind.SHAPE:
            return None
        # Within a Function nothing requires a gradient, but a checkpoint runs its code again with them.
        never_passes = name in DETACHING or not any(t.is_floating_point() or t.is_complex() for t in made)
        if not (any(tensor.requires_grad for tensor in taken) or (self.functions and never_passes)):
            return None
        if never_passes or torch.is_grad_enabled():
            return Cut(ops.short_name(name), user_place())
        if self.functions:
            return self.functions[-1]
        return self._no_grad or Cut(
            "inference_mode" if torch.is_inference_mode_enabled() else "no_grad", user_place()
        )

    def begin_function(self, function: type[Any]) -> None:
        name = "checkpoint" if _is_checkpoint(function) else function.__name__
        self.functions.append(
            Cut(name, user_place()) if torch.is_grad_enabled() else self._no_grad or Cut(name)
        )

    def end_function(
        self, function: type[Any], inside: Sequence[Node], taken: list[torch.Tensor], made: list[torch.Tensor]
    ) -> None:
        """Its `forward` ran without gradients, and its `backward` hands them to its inputs all the same."""
        own, passes = self.functions[-1], any(tensor.requires_grad for tensor in made)
        if passes:
            for node in inside:
                if node.cut is own or not _is_checkpoint(function):
                    node.cut = None
        values, nodes = self._values, set(inside)
        results = [values.known(tensor) for tensor in made]
        given = [values.of(tensor) for tensor in taken if tensor.requires_grad or None in results]
        reached = _sources_outside(nodes, [value for value in results if value])
        skipped = [] if _is_checkpoint(function) else [value for value in given if value not in reached]
        for tensor, result in zip(made, results, strict=True):
            # A Function that returns its input gives a view of it, in code that is not Python.
            if result is None and (same := [own for own in taken if _is_same(own, tensor)]):
                values.bind(tensor, result := values.of(same[0]))
                if len(made) > 1 or skipped == [result]:
                    continue
            if result is None or (skipped and tensor.requires_grad):
                inputs = [*filter(None, [result]), *(value for value in skipped if value != result)]
                values.add(tensor, function.__name__, inputs if result else given)


def _is_checkpoint(function: type[Any]) -> bool:
    return "Checkpoint" in function.__name__


def _is_same(a: torch.Tensor, b: torch.Tensor) -> bool:
    return bool(a.layout == b.layout == torch.strided and a.shape == b.shape and a.data_ptr() == b.data_ptr())


def _sources_outside(inside: set[Node], results: list[Value]) -> set[Value]:
    reached, pending = set(results), list(results)
    while pending:
        if (node := pending.pop().node) in inside:
            new = set(node.inputs) - reached
            reached |= new
            pending += new
    return reached
