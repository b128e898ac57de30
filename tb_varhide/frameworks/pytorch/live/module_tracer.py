"""Record `nn.Module`s as they run: each call, and each variable where its owner is first called."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import nn

from tb_varhide.frameworks.builder import Node, Scope, Value
from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.live.tracer import Trace
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.library import ModuleLibrary, has_tensors
from tb_varhide.frameworks.pytorch.live.memory import is_parameter
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.tracer import TorchTracer
from tb_varhide.frameworks.pytorch.live.variables import LOOSE, VariableNodes


@dataclass(eq=False)
class OuterCall:
    """A call that no other call is around."""

    holder: Holder
    is_training: bool
    start: int  # the number of its first node
    end: int | None = None
    results: list[Value] = field(default_factory=list)
    scopes: dict[Holder, Scope] = field(default_factory=dict)  # the first call of each module within it


class ModuleTracer(TorchTracer):
    def __init__(self, library: ModuleLibrary, guard: Guard | None) -> None:
        super().__init__()
        self.start(guard)
        self.library = library
        self.variables = VariableNodes(self.tape, self.values, library)
        self.outer_calls: list[OuterCall] = []
        self._master_copies: list[Node] = []
        self._facts: dict[int, dict[str, Any]] = {}

    def run_module(self, module: Any, run: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        self.steps.drop_failed()
        holder = None
        if self.dataflow.is_recording:
            with self.dataflow.own_work, self.dataflow.interceptor.paused():
                holder = self.holder_for(module)
                if holder and not self.is_in_call:
                    self.begin_outer_call(holder, args, kwargs)
        if holder is None:
            return run(*args, **kwargs)
        outer, is_outer = self.outer_calls[-1], not self.is_in_call
        with self.calls.entering(holder, (args, kwargs)):
            outer.scopes.setdefault(holder, self.tape.current)
            if isinstance(module, torch.jit.ScriptModule) and any(p.role == "module" for _, p in holder.held):
                self.blind_spot("TorchScript hides the calls of the modules inside it")
            result = self.run_call(holder, run, args, kwargs)
        if is_outer:
            with self.dataflow.own_work, self.dataflow.interceptor.paused():
                self.end_outer_call(outer, result)
        return result

    def run_call(self, holder: Holder, run: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        return run(*args, **kwargs)

    def holder_for(self, module: nn.Module) -> Holder | None:
        """None for a module that is no more than a function, or a wrapper that the user did not give."""
        holders = self.calls.holders
        if holder := holders.get(module):
            return holder
        is_wrapper = any(
            holders.get(own) for own in (module.children() if self.is_in_call else module.modules())
        )
        if is_wrapper or not has_tensors(module):
            return None
        holder = holders.add(module, self.calls.current, self.name_for(module))
        self.take_stock()
        return holder

    def name_for(self, value: Any) -> str:
        """For a module or a parameter that no attribute leads to."""
        return f"({type(value).__name__})" if isinstance(value, nn.Module) else LOOSE

    def take_stock(self) -> None:
        self.variables.take_stock(self.calls.holders)

    def begin_outer_call(self, holder: Holder, args: Arguments, kwargs: Keywords) -> None:
        self.outer_calls.append(OuterCall(holder, holder.value.training, len(self.tape.nodes)))

    def end_outer_call(self, call: OuterCall, result: Any) -> None:
        self.variables.note_new_buffers()
        call.end = len(self.tape.nodes)

    def finish_calls(
        self, calls: Sequence[OuterCall], outputs: Sequence[Value] = (), notes: Sequence[str] = ()
    ) -> Trace:
        holders, first_calls = self.calls.holders, dict[Holder, Scope]()
        for call in reversed(calls):
            first_calls |= call.scopes
        self.variables.place(holders, first_calls)
        for scope, reason in self.variables.overlaps():
            self.blind_spot(reason, scope=scope)
        self._facts = self.variables.facts(holders)
        for node, facts in self.dataflow.gradients.facts.items():
            self._facts.get(id(self.variables.variables.get(node)), {}).update(facts)
        for node in self._master_copies:
            self._facts.get(id(self.variables.variables.get(node)), {})["kind"] = "optimizer"
        modes = {
            "training" if call.is_training else "inference"
            for call in calls
            if has_tensors(call.holder.value)
        }
        return replace(
            self.finish(self.variables.variables, outputs, notes), mode=min(modes) if len(modes) == 1 else ""
        )

    def flags(self, variable: Any) -> Mapping[str, Any]:
        return self._facts.get(id(variable), {})

    def nodes_of(self, tensor: torch.Tensor) -> list[Node]:
        if packed := self.library.packed.within(tensor):
            return [self.variables.node(weight) for weight in packed if weight.flat is not None]
        # A master copy, whose gradient the user has made from the model's.
        if (
            self.variables.known(tensor) is None
            and tensor.grad is not None
            and self.values.known(tensor.grad)
        ):
            self._master_copies.append(self.variables.add_loose(tensor, None, self.name_for(tensor)))
        return list(filter(None, [self.variables.known(tensor)]))

    def variable_behind(self, tensor: torch.Tensor) -> Value | None:
        if not isinstance(tensor, nn.Parameter) and (view := self.variables.view_of(tensor)):
            return view
        if is_parameter(tensor):
            user = self.calls.current if self.is_in_call else None
            return Value(self.variables.add_loose(tensor, user, self.name_for(tensor)))
        return None

    def packed(self, value: Any) -> list[Value]:
        packs = [
            own
            for own in (value if isinstance(value, list | tuple) else [value])
            if type(own) is torch.ScriptObject
        ]
        for pack in (own for own in packs if not self.library.packed.within(own)):
            name = pack._type().qualified_name().rpartition(".")[2]
            if "ProcessGroup" not in name and "Record" not in name:
                self.blind_spot(f"an op takes a {name}, which may hold weights")
        return [Value(self.variables.node(own)) for pack in packs for own in self.library.packed.within(pack)]
