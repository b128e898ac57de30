"""Computing a phase's values in a framework."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from tests.oracle.description import (
    Add,
    Call,
    Choice,
    Detached,
    Evaluated,
    Input,
    Loop,
    Noise,
    Phase,
    Program,
    Slope,
    Tokens,
    Value,
    values_of,
)

Tensor = Any
Function = Callable[[Tensor], Tensor]


class Operations(Protocol):
    """A builder of `for_inference` programs needs only `loop` and `choice`."""

    def loop(self, network: Function, x: Tensor) -> Tensor: ...
    def choice(self, network: Function, other: Function | None, x: Tensor) -> Tensor: ...
    def noise(self) -> Tensor: ...
    def detached(self, x: Tensor) -> Tensor: ...
    def evaluated(self, network: Function, x: Tensor) -> Tensor: ...
    def slope(self, network: Function, x: Tensor) -> Tensor: ...


def inputs_of(program: Program) -> list[Input | Tokens]:
    """Rows are float32 of the shape (BATCH, WIDTH), and tokens are integers of the shape (BATCH,)."""
    return list(dict.fromkeys(value for value in program.values if isinstance(value, Input | Tokens)))


def forward(
    phase: Phase, inputs: Mapping[Value, Tensor], networks: Mapping[str, Function], operations: Operations
) -> dict[Value, Tensor]:
    tensors = dict(inputs)
    for value in values_of(phase):
        match value:
            case Noise():
                tensors[value] = operations.noise()
            case Add(left, right):
                tensors[value] = tensors[left] + tensors[right]
            case Detached(argument):
                tensors[value] = operations.detached(tensors[argument])
            case Call(key, argument):
                tensors[value] = networks[key](tensors[argument])
            case Loop(key, argument):
                tensors[value] = operations.loop(networks[key], tensors[argument])
            case Choice(key, argument, other):
                tensors[value] = operations.choice(networks[key], networks.get(other), tensors[argument])
            case Evaluated(key, argument):
                tensors[value] = operations.evaluated(networks[key], tensors[argument])
            case Slope(key, argument):
                tensors[value] = operations.slope(networks[key], tensors[argument])
    return tensors
