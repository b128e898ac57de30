"""A node for each parameter and buffer of the modules, and what the run showed of it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import torch
from torch import nn

from tb_varhide.frameworks.builder import Node, Scope, Value
from tb_varhide.frameworks.live.holders import Holder, Holders, Holding
from tb_varhide.frameworks.live.members import Member
from tb_varhide.frameworks.live.subjects import derives_from
from tb_varhide.frameworks.live.variables import dotted_name
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.library import ModuleLibrary
from tb_varhide.frameworks.pytorch.live.memory import Memory, covers, is_parameter
from tb_varhide.frameworks.pytorch.live.packed import PackedWeight
from tb_varhide.frameworks.pytorch.live.tape import Tape
from tb_varhide.frameworks.pytorch.live.tensors import shape_of
from tb_varhide.frameworks.pytorch.live.transformers import promised_ties
from tb_varhide.frameworks.pytorch.live.values import Values

LOOSE = "(parameter)"  # the name of one that no attribute leads to
SHARDED = ("torch.FSDPModule", "torch.FullyShardedDataParallel")


class VariableNodes:
    def __init__(self, tape: Tape, values: Values, library: ModuleLibrary) -> None:
        self._tape, self._values, self._library = tape, values, library
        self._memory = Memory()
        self._nodes: dict[int, Node] = {}  # by the variable's id
        self._stocked = 0  # of the holdings
        self._buffers: list[tuple[Holding, Node]] = []
        self._slots: dict[tuple[Holder | None, str], Any] = {}
        self._of_functions: dict[int, Holding] = {}
        self.variables: dict[Node, Any] = {}
        self.holdings: dict[int, Holding] = {}  # by the variable's id, its first
        self.loose: dict[Node, Holding] = {}  # those that were met before any module was known to hold them

    def take_stock(self, holders: Holders) -> list[Any]:
        """Gives the variables of the modules that were found since the last time."""
        new = []
        for holding in holders.holdings[self._stocked :]:
            variable = holding.member.value
            self._slots[holding.holder, holding.member.attribute] = variable
            if holding.holder is None:
                self._of_functions.setdefault(id(variable), holding)
            elif self.holdings.setdefault(id(variable), holding) is holding:
                new.append(variable)
        self._stocked, earlier = len(holders.holdings), len(self._memory.within)
        self._memory.add(
            own for own in new if isinstance(own, torch.Tensor) and not nn.parameter.is_lazy(own)
        )
        views = {id(part) for part, _ in self._memory.within[earlier:] if not is_parameter(part)}
        for variable in (own for own in new if id(own) not in views):
            self.loose.pop(node := self.node(variable), None)
            if self._library.is_buffer(variable, None):
                self._buffers.append((self.holdings[id(variable)], node))
        return new

    def node(self, variable: Any) -> Node:
        if id(variable) not in self._nodes:
            op = ops.BUFFER if self._library.is_buffer(variable, None) else ops.PARAMETER
            node = self._nodes[id(variable)] = self._tape.add(op, [], [], self._tape.root)
            self.variables[node] = variable
            self._values.variables[node] = variable.flat if isinstance(variable, PackedWeight) else variable
            if isinstance(variable, torch.Tensor):
                self._values.bind(variable, Value(node))
        return self._nodes[id(variable)]

    def known(self, variable: Any) -> Node | None:
        return self._nodes.get(id(variable))

    def add_loose(self, tensor: torch.Tensor, user: Holder | None, name: str) -> Node:
        """`name` serves unless the function that is recorded has one for it."""
        named = self._of_functions.get(id(tensor))
        self.loose[node := self.node(tensor)] = named or Holding(Member(tensor, name), self._library, user)
        return node

    def view_of(self, tensor: torch.Tensor) -> Value | None:
        """For a tensor that was made from a variable before the forward pass, and shares its memory."""
        if (whole := self._memory.behind(tensor)) is None or (node := self.known(whole)) is None:
            return None
        if (whole.shape, whole.stride()) == (tensor.shape, tensor.stride()):
            return Value(node)
        view = self._tape.note(
            "view" if covers(tensor, whole) else "slice", [Value(node)], [shape_of(tensor)]
        )
        view.attrs[ops.ARGUMENTS_ATTR] = f"{tensor.storage_offset()}, {shape_of(tensor)}"
        return Value(view)

    def gathered_into(self, tensor: torch.Tensor, running: list[Holder]) -> Value | None:
        """For the length of a call, FSDP puts the whole of each weight where its shard was."""
        holders = running[::-1]
        for holder in holders:
            for name, value in (*holder.value._parameters.items(), *vars(holder.value).items()):
                if value is tensor and (holder, name) in self._slots:
                    return Value(self.node(self._slots[holder, name]))
            holders += (part for _, part in holder.held if part.role == "module" and part.parent is holder)
        return None

    def note_new_buffers(self) -> None:
        """`self.mean = ...` is a write too."""
        for holding, node in self._buffers:
            assert holding.holder is not None
            now = getattr(holding.holder.value, holding.member.attribute, None)
            value = None if now is None or node in self._values.written else self._values.known(now)
            if value and value.node is not node:
                self._tape.add("set_", [Value(node), value], [], value.node.scope)
                self._values.written.add(node)

    def within(self, roots: Collection[Holder]) -> list[Node]:
        """Those that these outermost modules hold."""
        held = (self.holdings.get(id(variable)) for variable in self.variables.values())
        return [
            node
            for node, holding in zip(self.variables, held, strict=True)
            if holding and holding.holder and list(holding.holder.lineage())[-1] in roots
        ]

    def keep_only(self, nodes: Collection[Node]) -> None:
        self.variables = {node: variable for node, variable in self.variables.items() if node in nodes}

    def place(self, holders: Holders, first_calls: Mapping[Holder, Scope]) -> None:
        """In the first call of its owner, or of the nearest module around that was called."""
        for node, holding in self.loose.items():
            if node in self.variables:
                holders.holdings.append(self.holdings.setdefault(id(holding.member.value), holding))
        for node, variable in self.variables.items():
            holding = self.holdings[id(variable)]
            around = holding.holder.lineage() if holding.holder else ()
            home = next((holder for holder in around if holder in first_calls), None)
            node.scope = first_calls[home] if home else self._tape.root
            node.name = dotted_name(holding)[len(home.path) + 1 if home and home.path else 0 :]
            node.shapes = [self._library.variable_facts(variable).shape]

    def overlaps(self) -> Iterator[tuple[Scope, str]]:
        for pair in self._memory.overlapping:
            for a, b in (pair, pair[::-1]):
                yield self.node(a).scope, f"a part of {self._name(a)} lies in the memory of {self._name(b)}"

    def facts(self, holders: Holders) -> dict[int, dict[str, Any]]:
        """Fields of `VariableFacts`, by the variable's id."""
        facts: dict[int, dict[str, Any]] = {id(variable): {} for variable in self.variables.values()}
        for holding, node in self._buffers:
            facts.get(id(holding.member.value), {})["written"] = node in self._values.written
        for key in self._library.casts & facts.keys():
            facts[key]["cast_from_parameter"] = True
        for part, whole in self._memory.within:
            facts.get(id(part), {})["memory_of"] = self._name(whole)
        for holder in holders:
            if derives_from(holder.value, "transformers.PreTrainedModel"):
                for pair in promised_ties(holder.value):
                    tied, source = (self._held_as(holders, *slot) for slot in pair)
                    is_apart = tied is not source and id(tied) in facts and id(source) in facts
                    if is_apart and "memory_of" not in facts[id(tied)] | facts[id(source)]:
                        facts[id(tied)]["promised_tie"] = self._name(source)
        return facts

    def _held_as(self, holders: Holders, module: nn.Module, name: str) -> Any:
        return self._slots.get((holders.get(module), name))

    def _name(self, variable: Any) -> str:
        return dotted_name(self.holdings[id(variable)])
