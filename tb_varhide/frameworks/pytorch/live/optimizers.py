"""`torch.optim`. However an optimizer works, fused or not, its step is one node for each weight."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from types import FrameType
from typing import Any

import torch
from torch.optim import Optimizer

from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.holders import Holder
from tb_varhide.frameworks.live.library import Library, Role
from tb_varhide.frameworks.live.members import Member
from tb_varhide.frameworks.live.places import frames, name_in_running_code
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.tape import Tape


class OptimizerLibrary(Library):
    packages = ("torch", "builtins")
    goes_by_attribute = True

    def role(self, value: Any) -> Role | None:
        return "optimizer" if isinstance(value, Optimizer) else None

    def parts(self, module: Any) -> list[Member]:
        return []  # it may hold the weights of a model that is long gone


@dataclass
class _Step:
    optimizer: Any
    frame: FrameType  # of PyTorch's wrapper, which calls no hook if the step raises
    was_muted: bool
    gradients: dict[Node, torch.Tensor] = field(default_factory=dict)  # by variable


class Steps:
    """`nodes_of` gives the variables that a tensor of an optimizer stands for."""

    def __init__(
        self, tape: Tape, dataflow: Dataflow, nodes_of: Callable[[torch.Tensor], list[Node]]
    ) -> None:
        self._tape, self._dataflow, self._nodes_of = tape, dataflow, nodes_of
        self._running: _Step | None = None
        self._stepped: set[int] = set()  # the ids of the tensors of the optimizers that stepped
        self.count = 0
        self.given: dict[Holder, dict[Node, None]] = {}  # the variables of each optimizer that stepped
        self.measures = False  # whether the gradients are real, and their size is worth a look

    def begin(self, optimizer: Any, args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
        """The arguments to step with. A closure runs the model within the step, as Lightning's does."""
        self.drop_failed()
        if self._running:  # one optimizer wraps another
            self._note_gradients(self._running)
            return args, kwargs
        frame = next(own for own in frames() if own.f_globals is _OPTIMIZER_GLOBALS)
        step = self._running = _Step(optimizer, frame, self._dataflow.is_muted)
        self._dataflow.is_muted = True
        if callable(closure := kwargs.get("closure")):
            return args, {**kwargs, "closure": partial(self._run_closure, step, closure)}
        if len(args) > 1 and callable(args[1]):
            return (args[0], partial(self._run_closure, step, args[1]), *args[2:]), kwargs
        self._note_gradients(step)
        return args, kwargs

    def end(self, optimizer: Any, calls: Calls) -> None:
        step = self._running
        if step is None or step.frame is not next(
            own for own in frames() if own.f_globals is _OPTIMIZER_GLOBALS
        ):
            return
        self._running, self._dataflow.is_muted = None, step.was_muted
        self.count += 1
        self._stepped.update(map(id, _tensors_of(optimizer)))
        holder = _holder_of(optimizer, calls)
        self.given[holder] = {
            node: None for tensor in _tensors_of(optimizer) for node in self._nodes_of(tensor)
        }
        with calls.of(holder):
            for variable, grad in step.gradients.items():
                if gradient := self._dataflow.gradients.read(variable, grad):
                    self._tape.note(ops.OPTIMIZE, [Value(variable), gradient], [])

    def has_yet_to_step(self) -> bool:
        """Whether some trainable weight belongs to another optimizer than those that have stepped."""
        variables = self._dataflow.values.variables.values()
        left = {id(own) for own in variables if own is not None and own.requires_grad} - self._stepped
        everything = gc.get_objects() if left else []
        others = (
            own for own in everything if issubclass(type(own), Optimizer) and "param_groups" in vars(own)
        )
        return any(id(tensor) in left for optimizer in others for tensor in _tensors_of(optimizer))

    def drop_failed(self) -> None:
        if self._running and not any(own is self._running.frame for own in frames()):
            self._dataflow.is_muted, self._running = self._running.was_muted, None

    def _run_closure(self, step: _Step, closure: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with self._dataflow.muted(step.was_muted):
            loss = closure(*args, **kwargs)
        with self._dataflow.own_work, self._dataflow.interceptor.paused():
            self._note_gradients(step)
        return loss

    def _note_gradients(self, step: _Step) -> None:
        variables = self._dataflow.values.variables
        for tensor in _tensors_of(step.optimizer):
            for variable in self._nodes_of(tensor):
                if (grad := variables[variable].grad) is not None:
                    step.gradients[variable] = grad
                    if self.measures:
                        self._dataflow.gradients.measure(variable, grad)


_OPTIMIZER_GLOBALS = Optimizer.profile_hook_step.__globals__


def _tensors_of(optimizer: Any) -> Iterator[torch.Tensor]:
    return (tensor for group in optimizer.param_groups for tensor in group["params"])


def _holder_of(optimizer: Any, calls: Calls) -> Holder:
    def stands_for_it(value: Any) -> bool:
        """Accelerate and Lightning hand the user a wrapper."""
        if not issubclass(type(value), Optimizer):
            return False
        return value is optimizer or any(
            map(stands_for_it, map(vars(value).get, ("optimizer", "_optimizer")))
        )

    holders = calls.holders
    holder = holders.get(optimizer) or next((own for own in holders if stands_for_it(own.value)), None)
    holder = holder or holders.add(optimizer, None, name_in_running_code(stands_for_it) or "")
    assert holder is not None
    return holder
