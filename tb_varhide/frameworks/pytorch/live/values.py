"""Which node made each tensor."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

import torch

from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.tape import Tape
from tb_varhide.frameworks.pytorch.live.tensors import shape_of, storage_of, unwrapped


class Values:
    """`stranger` gives the value of a tensor that no recorded op made."""

    def __init__(self, tape: Tape, stranger: Callable[[torch.Tensor], Value]) -> None:
        self._tape, self._stranger = tape, stranger
        self._bound: dict[int, tuple[weakref.ref[torch.Tensor], Value]] = {}  # weak, to hold no activation
        self._last_write: dict[int | None, Node] = {}  # by storage
        self.variables: dict[Node, Any] = {}  # with the tensor whose `grad` is the variable's
        self.written: set[Node] = set()  # of the variables

    def bind(self, tensor: torch.Tensor, value: Value) -> None:
        tensor = unwrapped(tensor)
        self._bound[id(tensor)] = weakref.ref(tensor), value

    def add(self, tensor: torch.Tensor, op: str, inputs: list[Value], name: str = "") -> Value:
        """A node that stands for the tensor from now on."""
        value = Value(self._tape.note(op, inputs, [shape_of(tensor)], name))
        self.bind(tensor, value)
        return value

    def known(self, tensor: torch.Tensor) -> Value | None:
        reference, value = self._bound.get(id(tensor), (None, None))
        return value if reference and reference() is tensor else None

    def of(self, tensor: torch.Tensor) -> Value:
        tensor = unwrapped(tensor)
        value = self.known(tensor)
        if value is None:
            self.bind(tensor, value := self._stranger(tensor))
        # After `out[0].copy_(y)`, `out` holds `y` too.
        write = self._last_write.get(storage_of(tensor)) if self._last_write else None
        if write and write.number > value.node.number and value.node not in self.variables:
            value = self.add(tensor, "updated", [value, Value(write)])
        return value

    def note_write(self, tensor: torch.Tensor, write: Node) -> None:
        self._last_write[storage_of(unwrapped(tensor))] = write

    def loose_ends(self) -> list[Value]:
        """The results that no op took, but that something still holds, such as a loss in an attribute."""
        alive = (value for reference, value in self._bound.values() if reference() is not None)
        return [value for value in alive if self._is_loose(value.node)]

    def is_write(self, node: Node) -> bool:
        return ops.is_in_place(node.op) and bool(node.inputs) and node.inputs[0].node in self.variables

    def _is_loose(self, node: Node) -> bool:
        return bool(node.inputs) and not (node.is_consumed or node.op == ops.GRADIENT or self.is_write(node))
