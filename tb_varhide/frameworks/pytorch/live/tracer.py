"""What all recording on PyTorch has in common: modules or Keras layers, a look or a real step."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

import torch

from tb_varhide.frameworks.builder import Node, Scope, Value
from tb_varhide.frameworks.live.calls import Calls
from tb_varhide.frameworks.live.tracer import Trace, Tracer
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.control import Control
from tb_varhide.frameworks.pytorch.live.dataflow import Dataflow
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.hooks import HOOKS
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords
from tb_varhide.frameworks.pytorch.live.op_calls import OpCall
from tb_varhide.frameworks.pytorch.live.optimizers import Steps
from tb_varhide.frameworks.pytorch.live.tape import Tape
from tb_varhide.frameworks.pytorch.live.tensors import tensors_among
from tb_varhide.model.recording import BlindSpot

_LOSS_SCALER = "amp_foreach_non_finite_check_and_unscale_"


def reporting(calls: Calls) -> AbstractContextManager[None]:
    """PyTorch's hooks are the tracer's, so it only needs to know where to report."""
    cast(TorchTracer, calls.tracer).calls = calls
    return nullcontext()


class TorchTracer(Tracer):
    framework = ops.FRAMEWORK
    variable_op = ops.PARAMETER
    calls: Calls

    def start(self, guard: Guard | None) -> None:
        self.guard, self.tape = guard, Tape()
        self.dataflow = Dataflow(self.tape, guard, self)
        self.values, self.control = self.dataflow.values, Control(self.tape, self.dataflow)
        self.steps = Steps(self.tape, self.dataflow, self.nodes_of)
        self._unseen: dict[tuple[Scope, str, bool], None] = {}
        self._has_gradients = torch.is_grad_enabled()

    @contextmanager
    def recording(self) -> Iterator[None]:
        with HOOKS.telling(self), self.dataflow.interceptor.active():
            yield

    def input(self, name: str, example: torch.Tensor) -> torch.Tensor:
        """A tensor of its own for each input, even if one example serves for two."""
        assert self.guard is not None
        self.guard.keep_tensor(example)
        tensor = example.clone() if example.is_inference() else example.detach()
        self.values.add(tensor.requires_grad_(example.requires_grad), ops.INPUT, [], name)
        return tensor

    def blind_spot(
        self, reason: str, *, scope: Scope | None = None, may_use_any_weight: bool = False
    ) -> None:
        self._unseen[scope or self.tape.current, reason, may_use_any_weight] = None

    def finish(
        self, variables: Mapping[Node, Any], outputs: Sequence[Value], notes: Sequence[str] = ()
    ) -> Trace:
        if not self.steps.count and any(node.op == _LOSS_SCALER for node in self.tape.nodes):
            self.blind_spot("the loss scaler found a gradient that is not finite, and skipped the step")
        graph_def = self.tape.finish(self.module_names)
        spots = (BlindSpot(_path_around(scope), why, any_weight) for scope, why, any_weight in self._unseen)
        return Trace(
            graph_def,
            [(variable, [node.path]) for node, variable in variables.items()],
            list(map(str, outputs)),
            notes,
            blind_spots=list(dict.fromkeys(spots)),
            optimized={
                id(holder.value): [variables[node] for node in nodes if node in variables]
                for holder, nodes in self.steps.given.items()
            },
            states_cuts=self._has_gradients,
        )

    @abstractmethod
    def nodes_of(self, tensor: torch.Tensor) -> list[Node]:
        """The variables that a tensor in an optimizer stands for."""

    @abstractmethod
    def variable_behind(self, tensor: torch.Tensor) -> Value | None:
        """For a tensor that no recorded op made."""

    # For the recorder.

    def call(self, module: int, name: str) -> AbstractContextManager[None]:
        return self.tape.call(name, module)

    def is_tracing(self) -> bool:
        return self.dataflow.is_recording

    def is_tensor(self, value: Any) -> bool:
        return isinstance(value, torch.Tensor)

    def passed_on(self, tensor: Any) -> Any:
        with self.dataflow.interceptor.paused():
            value = self.values.of(tensor)
            if self.tape.current in value.node.scope.lineage():
                return tensor
            copy = tensor.view_as(tensor)
            self.values.add(copy, "alias", [value])
            return copy

    # For the dataflow.

    @property
    def is_in_call(self) -> bool:
        return self.calls.current is not None

    def stranger(self, tensor: torch.Tensor) -> Value:
        if self.guard:
            self.guard.keep_tensor(tensor)
        if variable := self.variable_behind(tensor):
            return variable
        if tensor.grad_fn is not None:
            maker = tensor.grad_fn.name()
            reason = f"it uses a tensor that was computed from weights elsewhere ({maker})"
            self.blind_spot(reason, may_use_any_weight=True)
        return self.data(tensor)

    def data(self, tensor: torch.Tensor) -> Value:
        return self.values.add(tensor, ops.CONSTANT, [])

    def packed(self, value: Any) -> list[Value]:
        return []

    def ignores(self, call: OpCall) -> bool:
        return False

    def run_higher_order(self, function: Any, call: OpCall) -> Any:
        result = self.control.look_into(call, function)
        if result is NotImplemented:
            self.note_closed(call, result := function(*call.args, **call.kwargs))
        return result

    def note_closed(self, call: OpCall, result: Any) -> None:
        self.dataflow.note(call, tensors_among((result,)), [])
        self.blind_spot(f"{call.name} runs functions that are not recorded", may_use_any_weight=True)

    # For the hooks.

    def run_module(self, module: Any, run: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        return run(*args, **kwargs)

    def run_function(self, function: type[Any], run: Callable[[], Any], args: Arguments) -> Any:
        dataflow, start = self.dataflow, len(self.tape.nodes)
        if not dataflow.is_recording:
            return run()
        dataflow.cuts.begin_function(function)
        try:
            result = run()
            with dataflow.own_work, dataflow.interceptor.paused():
                taken, made = tensors_among(args), tensors_among((result,))
                if not self.ignores(OpCall(function.__name__, args, {}, taken)):
                    dataflow.cuts.end_function(function, self.tape.nodes[start:], taken, made)
        finally:
            dataflow.cuts.functions.pop()
        return result

    def before_step(self, optimizer: Any, args: Arguments, kwargs: Keywords) -> tuple[Arguments, Keywords]:
        with self.dataflow.own_work, self.dataflow.interceptor.paused():
            if self.guard:
                self.guard.keep_optimizer(optimizer)
            args, kwargs = self.steps.begin(optimizer, args, kwargs)
        return args, kwargs

    def after_step(self, optimizer: Any) -> None:
        with self.dataflow.own_work, self.dataflow.interceptor.paused():
            self.steps.end(optimizer, self.calls)

    def layer_sees_mode(self, ask: Callable[[], bool]) -> bool:
        return ask()


def _path_around(scope: Scope) -> str:
    """A call that left no node has no path."""
    return next((own.path for own in scope.lineage() if own.path), "")
