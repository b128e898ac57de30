"""Put each op on the tape, with an edge from whatever made each of its tensors."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, Protocol

import torch
from tensorboard.compat.proto import types_pb2
from tensorboard.compat.proto.attr_value_pb2 import AttrValue
from torch._ops import HigherOrderOperator

from tb_varhide.frameworks.builder import Node, Value
from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.cuts import DETACHING, Cuts
from tb_varhide.frameworks.pytorch.live.gradients import Gradients
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.meta import MetaDevice
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Interceptor, Keywords
from tb_varhide.frameworks.pytorch.live.op_calls import TAKE_A_TEMPLATE, OpCall, name_of
from tb_varhide.frameworks.pytorch.live.tape import Tape
from tb_varhide.frameworks.pytorch.live.tensors import (
    dtype_of,
    shape_of,
    storage_of,
    tensors_among,
    unwrapped,
    version_of,
)
from tb_varhide.frameworks.pytorch.live.values import Values
from tb_varhide.model.recording import Cut

# They read no value and change nothing. A model asks these more often than it runs ops.
_QUERIES = frozenset(
    {"shape", "size", "dim", "ndim", "dtype", "device", "layout", "numel", "stride", "__len__", "__hash__"}
    | {"is_floating_point", "is_contiguous", "is_cuda", "is_meta", "is_nested", "is_sparse"}
    | {"requires_grad", "is_leaf", "grad_fn", "_version", "_base"}
)
_TO_NUMPY = frozenset({"numpy", "__array__"})
_TO_NUMBER = frozenset({"item", "_local_scalar_dense", "__bool__", "__int__", "__float__", "__index__"})
_TO_PYTHON = _TO_NUMPY | _TO_NUMBER | {"tolist", "equal", "allclose"}
_ARITHMETIC = frozenset(
    {"add", "sub", "rsub", "mul", "div", "rdiv", "pow"} | {"eq", "ne", "lt", "le", "gt", "ge"}
)


class Surroundings(Protocol):
    """What the dataflow asks of its tracer."""

    @property
    def is_in_call(self) -> bool: ...

    def stranger(self, tensor: torch.Tensor) -> Value: ...

    def packed(self, value: Any) -> list[Value]:
        """The variables within an op's argument that is an object of C++."""

    def ignores(self, call: OpCall) -> bool: ...

    def run_higher_order(self, function: Any, call: OpCall) -> Any: ...


class Dataflow:
    """Without a `guard` the code is the user's real step, and nothing here may change what it computes."""

    def __init__(self, tape: Tape, guard: Guard | None, around: Surroundings) -> None:
        self._tape, self._guard, self._around = tape, guard, around
        self.values = Values(tape, around.stranger)
        self.cuts, self.gradients = Cuts(self.values), Gradients(tape, self.values)
        self.interceptor = Interceptor(self._run, self._before_write if guard else None)
        self.own_work: AbstractContextManager[object] = nullcontext()  # around all that is not the user's
        self.meta: MetaDevice | None = None
        self.is_muted = False  # the ops are undone like any, but get no nodes
        self._written: set[int | None] = set()  # the storages that the current op writes to
        self._detached: dict[Node, Cut] = {}  # by variable, its latest `detach()` or `.data`

    @property
    def is_recording(self) -> bool:
        """False also within an op, as when a backward pass runs a checkpointed layer again."""
        return self.interceptor.is_current and not (self.interceptor.is_busy or self.is_muted)

    @contextmanager
    def muted(self, is_muted: bool = True) -> Iterator[None]:
        was_muted, self.is_muted = self.is_muted, is_muted
        try:
            yield
        finally:
            self.is_muted = was_muted

    def _before_write(self, tensor: torch.Tensor) -> None:
        assert self._guard is not None
        self._written.add(storage := storage_of(tensor))
        self._guard.before_write(storage)

    def _run(self, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        name = name_of(function)
        if name in _QUERIES or (self.is_muted and not self._guard):
            return function(*args, **kwargs)
        call = OpCall.of(name, args, kwargs)
        if isinstance(function, HigherOrderOperator):
            return self._around.run_higher_order(function, call)
        if name == "backward" and not self.is_muted:
            return self._run_backward(function, call)
        versions, is_noted = [], False
        with self.own_work:
            is_noted = not (self.is_muted or self._around.ignores(call))
            versions = self._prepare(call) if is_noted or self._guard else []
        if self.meta:
            result, spoiled = self.meta.run(function, call)
        else:
            with self.interceptor.spared_if_it_only_reads(function, call.taken, kwargs):
                result, spoiled = function(*args, **kwargs), None
        with self.own_work:
            if name == "_set_grad_enabled":
                self.cuts.note_switch()
            elif is_noted:
                changed = self._changed(call, versions) if spoiled is None else [spoiled]
                result = self._note_call(call, result, changed, has_autograd=spoiled is None)
        return result

    def _run_backward(self, function: Callable[..., Any], call: OpCall) -> Any:
        with ExitStack() as stack:
            with self.own_work:
                node = self._tape.note("backward", list(map(self.values.of, call.taken)), [])
                stack.enter_context(self.gradients.backward(node))
            result = function(*call.args, **call.kwargs)
            with self.own_work:
                stack.close()
        return result

    def _prepare(self, call: OpCall) -> list[int]:
        """Gives the counts of writes, where no dispatch mode tells of them."""
        if (guard := self._guard) is None:
            return list(map(version_of, call.taken))
        self._written.clear()
        for tensor in call.taken:
            if self.values.known(tensor) is None and tensor is unwrapped(tensor):
                guard.keep_tensor(tensor)
            if call.name in _TO_NUMPY:  # which can write to the same memory unseen
                guard.before_write(storage_of(tensor))
        if "generator" in call.kwargs:
            guard.objects.keep(call.kwargs["generator"])
        return []

    def _changed(self, call: OpCall, versions: list[int]) -> list[torch.Tensor]:
        if call.name == "set_data":
            return call.taken[:1]
        if call.keeps_statistics:
            return []
        if self._guard is None:
            return [
                own for own, version in zip(call.taken, versions, strict=True) if version_of(own) != version
            ]
        if not self._written:
            return []
        return [tensor for tensor in call.taken if storage_of(unwrapped(tensor)) in self._written]

    def _note_call(self, call: OpCall, result: Any, changed: list[torch.Tensor], has_autograd: bool) -> Any:
        """Gives the result that the code is to go on with."""
        if call.name in _TO_PYTHON and not isinstance(result, torch.Tensor):
            node = self._tape.note(ops.TO_PYTHON, self._inputs(call.taken), [], ops.short_name(call.name))
            node.cut = self.cuts.of(call.name, call.taken, [])
        elif call.name == ops.GRADIENT:
            self._note_gradient(call.taken[0], result)
        elif call.name == "grad" and (call.kwargs.get("create_graph") or self._around.is_in_call):
            # The model or its loss goes on with this derivative, so it is no backward pass.
            self.note(OpCall.of(ops.DERIVATIVE, call.args[:1], {}), tensors_among(result), [])
        elif call.name == "grad":
            self.gradients.passes += filter(None, [self.note(call, tensors_among(result), [])])
        elif call.takes_lists:
            written = set(map(id, changed))
            for own, made in zip(call.places(), result or call.args[0], strict=False):
                self.note(own, [made], [tensor for tensor in own.taken if id(tensor) in written])
        else:
            return self._note_result(call, result, changed, has_autograd)
        return result

    def _note_gradient(self, owner: torch.Tensor, grad: torch.Tensor | None) -> None:
        if grad is not None and self.values.known(grad) is None:
            known = self.values.known(owner)
            variable = known.node if known and known.node in self.values.variables else None
            if value := self.gradients.read(variable, grad):
                self.values.bind(grad, value)

    def _note_result(self, call: OpCall, result: Any, changed: list[torch.Tensor], has_autograd: bool) -> Any:
        if call.name in TAKE_A_TEMPLATE:
            call.taken = call.taken[:1]
        made = [result] if isinstance(result, torch.Tensor) else tensors_among((result,)) or changed
        if not made:
            return result
        if not changed and call.name != "detach_" and any(result is tensor for tensor in call.taken):
            if "dropout" not in call.name or self._guard is None:
                return result  # a conversion that had nothing to do
            # In evaluation it returns its input, whose other users must not seem to come after it.
            with self.interceptor.spared_if_it_only_reads(torch.Tensor.view_as, made, {}):
                result = made[0] = result.view_as(result)
        node = self.note(call, made, changed)
        if node and not has_autograd:
            node.cut = None
        return result

    def note(self, call: OpCall, made: list[torch.Tensor], changed: list[torch.Tensor]) -> Node | None:
        values = self.values
        first = values.of(call.taken[0]) if call.taken else None
        variable = first.node if first and first.node in values.variables else None
        if first and variable and call.name in DETACHING:  # still the variable, to whatever writes to it
            self._detached[variable] = self.cuts.of(call.name, call.taken, made) or Cut(call.name)
            values.bind(made[0], first)
            return None
        is_write = bool(variable and changed and changed[0] is call.taken[0])
        op = "set_" if call.name == "set_data" else ops.short_name(call.name)
        inputs = [first, *self._inputs(call.taken[1:])] if first and is_write else self._inputs(call.taken)
        for value in call.args:
            if isinstance(value, torch.ScriptObject | list | tuple):
                inputs += self._around.packed(value)
            elif isinstance(value, (int, float)) and op.rstrip("_") in _ARITHMETIC:
                inputs.append(self._number(value))
        node = self._tape.note(op + "_" if is_write and not ops.is_in_place(op) else op, inputs, [])
        node.shapes += map(shape_of, made)
        if made and made[0].dtype is not torch.float32:
            node.dtype = dtype_of(made[0])
        node.cut = None if is_write else self.cuts.of(call.name, call.taken, made)
        if arguments := call.arguments_text:
            node.attrs[ops.ARGUMENTS_ATTR] = arguments
        self._note_effects(node, call, made, changed)
        return node

    def _note_effects(
        self, node: Node, call: OpCall, made: list[torch.Tensor], changed: list[torch.Tensor]
    ) -> None:
        values = self.values
        for tensor in call.taken[1:] if call.updates_statistics else changed:
            if (known := values.known(tensor)) and known.node in values.variables:
                values.written.add(known.node)
        for port, tensor in enumerate(made):
            before = values.known(tensor)
            if not (before and before.node in values.variables):
                values.bind(tensor, Value(node, port))
        for tensor in changed:
            if any(tensor is result for result in made):
                values.note_write(tensor, node)

    def _inputs(self, tensors: list[torch.Tensor]) -> list[Value]:
        """A variable that is read through `detach()` or `.data` gets no gradient that way."""
        inputs = list(map(self.values.of, tensors))
        for place, (tensor, value) in enumerate(zip(tensors, inputs, strict=True)) if self._detached else ():
            is_trainable = getattr(self.values.variables.get(value.node), "requires_grad", False)
            if is_trainable and not tensor.requires_grad and value.node in self._detached:
                inputs[place] = Value(self._tape.note("detach", [value], [shape_of(tensor)]))
                inputs[place].node.cut = self._detached[value.node]
        return inputs

    def _number(self, number: float) -> Value:
        node = self._tape.note(ops.CONSTANT, [], [])
        node.attrs["value"] = _number_attr(float(number))
        return Value(node)


def _number_attr(number: float) -> AttrValue:
    attr = AttrValue()
    attr.tensor.dtype = types_pb2.DT_DOUBLE
    attr.tensor.double_val.append(number)
    return attr
