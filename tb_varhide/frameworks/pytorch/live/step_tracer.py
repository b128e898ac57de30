"""Record the user's real training. Nothing is undone, so nothing here may change what it computes."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import nn

from tb_varhide.frameworks.builder import Value
from tb_varhide.frameworks.live.arguments import argument_names
from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.holders import Holder, Holders
from tb_varhide.frameworks.live.nests import ObjectNest
from tb_varhide.frameworks.live.places import frames, name_in_running_code
from tb_varhide.frameworks.live.recorder import stated
from tb_varhide.frameworks.live.subjects import Recorded, Subject, derives_from
from tb_varhide.frameworks.live.tracer import Input, Trace
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.hooks import HOOKS
from tb_varhide.frameworks.pytorch.live.library import ModuleLibrary, forward_of, has_tensors
from tb_varhide.frameworks.pytorch.live.memory import is_parameter
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.module_tracer import ModuleTracer, OuterCall
from tb_varhide.frameworks.pytorch.live.op_calls import OpCall
from tb_varhide.frameworks.pytorch.live.optimizers import OptimizerLibrary
from tb_varhide.frameworks.pytorch.live.passes import Selection
from tb_varhide.frameworks.pytorch.live.variables import SHARDED

_NEST = ObjectNest(torch.Tensor)
_DISTRIBUTED = os.path.join(os.path.dirname(torch.__file__), "distributed")
_MOST_NAMED_INPUTS = 100  # each costs a search of the running code


class StepTracer(ModuleTracer):
    def __init__(self, subjects: Sequence[Subject]) -> None:
        super().__init__(ModuleLibrary(), None)
        self._subjects = subjects
        self._named_inputs = 0
        self._is_sharded = False
        self.has_compiled_code = False
        self.steps.measures = True

    @cached_property
    def calls(self) -> Calls:  # type: ignore[override]
        """Found at the first call, since a trainer may yet move, wrap or shard the models."""
        self.library.packed.find_flat(subject.model for subject in self._subjects)
        calls = Calls(Holders(self._subjects, [self.library, OptimizerLibrary()]), self, _NEST)
        self.variables.take_stock(calls.holders)
        return calls

    @property
    def has_begun(self) -> bool:
        return "calls" in vars(self)

    @property
    def is_in_call(self) -> bool:
        return self.has_begun and self.calls.current is not None

    def trace(self, run: Any, inputs: Sequence[Input], variables: Sequence[Any]) -> Trace:
        raise NotImplementedError("the user's own code runs the step")

    def recorded(self) -> Recorded:
        holders = self.calls.holders
        backward, strays = self.dataflow.gradients.passes, self.variables.loose
        selection = Selection(self.tape, self.values, self.outer_calls, backward, strays)
        given = {holders.get(subject.model) for subject in self._subjects} | {
            c.holder for c in selection.calls
        }
        roots = {list(holder.lineage())[-1] for holder in given if holder}
        self.variables.keep_only(selection.apply(self.variables.within(roots)))
        passes, left_out = len(backward), selection.passes_left_out
        note = (
            f"The block ran {passes:,} backward passes. Not shown: {left_out:,} that repeated an earlier one."
        )
        notes = [note] if left_out else []
        return stated(self.calls, self.finish_calls(selection.calls, notes=notes))

    def holder_for(self, module: nn.Module) -> Holder | None:
        if not self.has_begun:
            if not has_tensors(module):  # such as a dataset's transform
                return None
            self.library.packed.find_flat([module])
        self._is_sharded |= derives_from(module, *SHARDED)
        self.has_compiled_code |= derives_from(module, "torch.OptimizedModule") or bool(
            module._compiled_call_impl
        )
        return super().holder_for(module)

    def name_for(self, value: Any) -> str:
        own = None if self.is_in_call else name_in_running_code(lambda other: other is value)
        return own or super().name_for(value)

    def begin_outer_call(self, holder: Holder, args: Arguments, kwargs: Keywords) -> None:
        names = argument_names(forward_of(holder.value), len(args))
        for name, argument in (*zip(names, args, strict=True), *kwargs.items()):
            for keys, tensor, _ in _NEST.leaves(argument):
                if (
                    self.values.known(tensor) is None
                    and tensor.grad_fn is None
                    and not isinstance(tensor, nn.Parameter)
                ):
                    self.values.add(tensor, ops.INPUT, [], "_".join((name, *keys)))
        super().begin_outer_call(holder, args, kwargs)

    def end_outer_call(self, call: OuterCall, result: Any) -> None:
        values = (self.values.known(leaf.tensor) for leaf in _NEST.leaves(result) if leaf.is_plain)
        call.results = list(filter(None, values))
        super().end_outer_call(call, result)

    def run_call(self, holder: Holder, run: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        result = run(*args, **kwargs)
        if isinstance(holder.value, torch.jit.ScriptModule):  # whose ops only a dispatch mode would see
            with self.dataflow.own_work, self.dataflow.interceptor.paused():
                taken = (*_NEST.flatten((args, kwargs)), *holder.value.parameters(), *holder.value.buffers())
                self.dataflow.note(OpCall.of("TorchScript", taken, {}), _NEST.flatten(result), [])
        return result

    def ignores(self, call: OpCall) -> bool:
        """What prepares the data or a lazy weight, and what FSDP and DDP do with the weights."""
        if any(map(nn.parameter.is_lazy, call.taken)):
            return True
        known = [value for value in map(self.values.known, call.taken) if value]
        if is_distributed() and _is_within_distributed_code():
            return all(value.node in self.values.variables for value in known)
        return not (known or self.is_in_call or any(map(is_parameter, call.taken)))

    def variable_behind(self, tensor: torch.Tensor) -> Value | None:
        gathered = self._is_sharded and self.variables.gathered_into(tensor, self.calls.running)
        return gathered or super().variable_behind(tensor)

    def data(self, tensor: torch.Tensor) -> Value:
        """Outside the modules it is an input, such as the labels."""
        if self.is_in_call or not tensor.dim():
            return super().data(tensor)
        self._named_inputs += 1
        name = self._named_inputs <= _MOST_NAMED_INPUTS and name_in_running_code(lambda own: own is tensor)
        return self.values.add(tensor, ops.INPUT, [], name or "input")

    def run_higher_order(self, function: Any, call: OpCall) -> Any:
        """Only once compiled does it give a gradient to the weights that its functions close over."""

        def run(*args: Any) -> Any:
            return function(*args)

        with HOOKS.taken_out():
            result = torch.compile(run, backend="eager", fullgraph=True)(*call.args)
        with self.dataflow.own_work:
            self.note_closed(call, result)
        return result

    def layer_sees_mode(self, ask: Callable[[], bool]) -> bool:
        """Attention layers that evaluate ask this, and would leave their fused kernel for other roundings."""
        if self.dataflow.interceptor.is_busy:
            return ask()
        with self.dataflow.interceptor.absent():
            return ask()


def is_distributed() -> bool:
    return bool(torch.distributed.is_available() and torch.distributed.is_initialized())


def _is_within_distributed_code() -> bool:
    for frame in frames():
        if frame.f_code.co_name == "_call_impl":
            return False
        if frame.f_code.co_filename.startswith(_DISTRIBUTED):
            return True
    return False
