"""One call of a PyTorch function: its name, its tensors, and its other arguments as text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.tensors import tensors_among

# Their further arguments lend only a shape, a type or a device.
TAKE_A_TEMPLATE = frozenset(("to", "type_as", "view_as", "expand_as", "reshape_as"))
_LONGEST_ARGUMENTS = 200


@dataclass(slots=True)
class OpCall:
    name: str
    args: Arguments
    kwargs: Keywords
    taken: list[torch.Tensor]

    @classmethod
    def of(cls, name: str, args: Arguments, kwargs: Keywords) -> OpCall:
        return cls(name, args, kwargs, tensors_among((*args, *kwargs.values()) if kwargs else args))

    @property
    def takes_lists(self) -> bool:
        """It stands for one op at each place of its lists, as optimizers use it."""
        is_batched = self.name.startswith(("_foreach_", "_fused_", "_amp_foreach_"))
        return is_batched and bool(self.args) and isinstance(self.args[0], list | tuple)

    def places(self) -> Iterator[OpCall]:
        name = self.name.removeprefix("_foreach_")
        for place in range(len(self.args[0])):
            own = (arg[place : place + 1] if isinstance(arg, list | tuple) else [arg] for arg in self.args)
            yield OpCall.of(name, tuple(item for items in own for item in items), self.kwargs)

    @property
    def keeps_statistics(self) -> bool:
        return "batch_norm" in self.name or "instance_norm" in self.name

    @property
    def updates_statistics(self) -> bool:
        """A normalization writes its running mean and variance unseen, unless it evaluates."""
        if not self.keeps_statistics:
            return False
        by_place = self.args[5] if len(self.args) > 5 else False
        return self.kwargs.get("training", self.kwargs.get("use_input_stats", by_place)) is True

    @property
    def arguments_text(self) -> str:
        """The plain arguments, which say how an op takes its tensors."""
        texts = [_text(value) for value in self.args if not isinstance(value, torch.Tensor)]
        texts += [
            f"{key}={_text(own)}" for key, own in self.kwargs.items() if not isinstance(own, torch.Tensor)
        ]
        return ", ".join(texts)[:_LONGEST_ARGUMENTS]


def name_of(function: Any) -> str:
    """That of a function, of an op without its overload, or of a property such as `T`."""
    name = str(getattr(function, "__name__", None) or type(function).__name__)
    if name in ("__get__", "__set__"):
        attribute = str(getattr(function.__self__, "__name__", "property"))
        attribute = ops.GRADIENT if attribute in ("grad", "_grad") else attribute
        return f"set_{attribute}" if name == "__set__" else attribute
    return name.partition(".")[0]


def _text(value: object) -> str:
    if value is None or value is ... or isinstance(value, (int, float, str, torch.dtype, torch.device)):
        return str(value)
    if isinstance(value, (list, tuple)):
        return f"({', '.join(map(_text, value[:_LONGEST_ARGUMENTS]))})"
    if isinstance(value, slice):
        return ":".join("" if end is None else _text(end) for end in (value.start, value.stop, value.step))
    return type(value).__name__
