"""Which backward passes gave each variable its gradient, and which optimizer applied it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.tape import Tape
from tb_varhide.frameworks.pytorch.live.tensors import local_part, shape_of, version_of
from tb_varhide.frameworks.pytorch.live.values import Values


class Gradients:
    def __init__(self, tape: Tape, values: Values) -> None:
        self._tape, self._values = tape, values
        self.passes: list[Node] = []
        self._sources: dict[Node, list[Node]] = {}  # by variable, the passes that its `grad` holds
        self._running: Node | None = None
        self.facts: dict[Node, dict[str, Any]] = {}  # by variable, fields of `VariableFacts`

    @contextmanager
    def backward(self, node: Node) -> Iterator[None]:
        """A `grad` that is left from earlier, zeroed or not, is no gradient of this pass."""
        variables = self._values.variables
        before = {own: (grad, version_of(local_part(grad))) for own, grad in _gradients(variables)}
        self._sources = {own: passes for own, passes in self._sources.items() if own in before}
        self.passes.append(node)
        self._running = node
        try:
            yield
        finally:
            self._running = None
        for own, grad in _gradients(variables):
            old, version = before.get(own, (None, 0))
            if grad is not old or version_of(local_part(grad)) != version:
                self._sources.setdefault(own, []).append(node)

    def read(self, variable: Node | None, grad: torch.Tensor) -> Value | None:
        """The value of a tensor's `grad`; None if nothing that was recorded made it."""
        if self._running:  # a hook that steps an optimizer as soon as a gradient is there
            passes = [self._running]
        elif variable is None:
            passes = self.passes[-1:]
        else:
            passes = self._sources.get(variable, [])
        if not passes:
            return self._values.known(grad)  # the user has set it
        return Value(self._tape.note(ops.GRADIENT, list(map(Value, passes)), [shape_of(grad)]))

    def measure(self, variable: Node, grad: torch.Tensor) -> None:
        """The first gradient that is not zero stands for all."""
        own = local_part(grad)
        if own.is_meta or self.facts.get(variable, {}).get("gradient") == "nonzero":
            return
        numbers = own._values() if own.is_sparse else own
        norm = float(
            torch.linalg.vector_norm(numbers, dtype=torch.promote_types(numbers.dtype, torch.float32))
        )
        is_whole = own is grad and not hasattr(self._values.variables[variable], "_param_infos")  # of FSDP
        if norm or numbers.any():
            rms = norm / math.sqrt(own.numel()) if is_whole and math.isfinite(norm) else None
            self.facts[variable] = {"gradient": "nonzero", "gradient_rms": rms}
        elif is_whole:  # a shard that is zero proves nothing
            self.facts[variable] = {"gradient": "zero", "gradient_rms": 0.0}


def _gradients(variables: dict[Node, Any]) -> Iterator[tuple[Node, torch.Tensor]]:
    for node, tensor in variables.items():
        if tensor is not None and tensor.is_leaf and (grad := tensor.grad) is not None:
            yield node, grad
