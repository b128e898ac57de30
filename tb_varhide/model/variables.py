"""A stored tensor with an identity."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from tb_varhide.model.stored import VariableFacts


@dataclass(eq=False)
class Variable:
    name: str
    nodes: list[int]  # several when handles share a name, it is mirrored, or each use fetches it anew
    facts: VariableFacts = field(default_factory=VariableFacts)
    device: str | None = None
    is_handle: bool = False  # its node stands for a variable made elsewhere, so its scope tells no owner

    @property
    def size(self) -> int | None:
        shape = self.facts.shape
        return None if shape is None or min(shape, default=0) < 0 else math.prod(shape)
