"""Put each op on the tape, with an edge from whatever made each of its tensors."""

from __future__ import annotations

import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import torch
from tensorboard.compat.proto import types_pb2
from torch.utils._pytree import tree_map_only

from tb_varhide.frameworks.pytorch import ops
from tb_varhide.frameworks.pytorch.live.guard import Guard
from tb_varhide.frameworks.pytorch.live.modes import Arguments, Keywords, intercepted
from tb_varhide.frameworks.pytorch.live.tape import Node, Tape, Value
from tb_varhide.frameworks.pytorch.live.tensors import shape_of, storage_of, tensors_among, unwrapped

_TO_PYTHON = re.compile(
    "item|tolist|numpy|equal|allclose|_local_scalar_dense|__(array|bool|int|float|index)__"
)
# Their further arguments lend only a shape, a type or a device.
_TAKE_A_TEMPLATE = frozenset(("to", "type_as", "view_as", "expand_as", "reshape_as"))
_ARITHMETIC = frozenset(
    ("add", "sub", "rsub", "mul", "div", "rdiv", "pow", "eq", "ne", "lt", "le", "gt", "ge")
)
_SAME_VARIABLE = frozenset(("data", "detach"))
_LONGEST_ARGUMENTS = 200


class Dataflow:
    """`stranger` may give a value for a tensor that no recorded op made. Otherwise that is a constant."""

    def __init__(self, tape: Tape, guard: Guard, stranger: Callable[[torch.Tensor], Value | None]) -> None:
        self._tape, self._guard, self._stranger = tape, guard, stranger
        self._values: dict[int, tuple[weakref.ref[torch.Tensor], Value]] = {}  # weak, to hold no activation
        self._last_write: dict[int | None, Node] = {}  # by storage
        self._written: set[int] = set()  # the storages that the current op writes to
        self._variables: set[Node] = set()
        self._has_met_meta = False
        self._backward: Node | None = None  # the latest
        self._thread: int | None = None  # that is being recorded
        self.is_muted = False
        self.paused: Callable[[], AbstractContextManager[None]] = nullcontext

    @contextmanager
    def recording(self) -> Iterator[None]:
        with intercepted(self._run, self._before_write) as interceptor:
            self.paused, self._thread = interceptor.paused, threading.get_ident()
            try:
                yield
            finally:
                self._thread = None

    def is_recording(self) -> bool:
        return self._thread == threading.get_ident() and not self.is_muted

    @contextmanager
    def muted(self) -> Iterator[None]:
        """The ops run meanwhile are undone like any, but get no nodes."""
        was_muted, self.is_muted = self.is_muted, True
        try:
            yield
        finally:
            self.is_muted = was_muted

    def input(self, name: str, example: torch.Tensor) -> torch.Tensor:
        """A tensor of its own for each input, even if one example serves for two."""
        self._guard.keep_tensor(example)
        tensor = example.detach().requires_grad_(example.requires_grad)
        self.bind(tensor, Value(self._tape.add(ops.INPUT, [], [shape_of(tensor)], name)))
        return tensor

    def variable(self, tensor: torch.Tensor, op: str, name: str) -> Node:
        self._guard.keep_tensor(tensor)
        node = self._tape.add(op, [], [shape_of(tensor)], name, self._tape.root)
        self._variables.add(node)
        self.bind(tensor, Value(node))
        self._has_met_meta |= tensor.is_meta
        return node

    def bind(self, tensor: torch.Tensor, value: Value) -> None:
        tensor = unwrapped(tensor)
        self._values[id(tensor)] = weakref.ref(tensor), value

    def known(self, tensor: torch.Tensor) -> Value | None:
        reference, value = self._values.get(id(tensor), (None, None))
        return value if reference and reference() is tensor else None

    def value_of(self, tensor: torch.Tensor) -> Value:
        tensor = unwrapped(tensor)
        value = self.known(tensor)
        if value is None:
            self._guard.keep_tensor(tensor)
            value = self._stranger(tensor) or Value(self._tape.add(ops.CONSTANT, [], [shape_of(tensor)]))
            self.bind(tensor, value)
        # After `out[0].copy_(y)`, `out` holds `y` too.
        write = self._last_write.get(storage_of(tensor)) if self._last_write else None
        if write and write.number > value.node.number and value.node not in self._variables:
            value = Value(self._tape.add("updated", [value, Value(write)], [shape_of(tensor)]))
            self.bind(tensor, value)
        return value

    def loose_ends(self) -> list[Value]:
        """The results that no op took, but that something still holds."""
        alive = (value for reference, value in self._values.values() if reference() is not None)
        return [
            value
            for value in alive
            if value.node.inputs and not value.node.is_consumed and value.node not in self._variables
        ]

    def _before_write(self, tensor: torch.Tensor) -> None:
        if (storage := storage_of(tensor)) is not None:
            self._written.add(storage)
            self._guard.before_write(storage)

    def _run(self, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        name = _name_of(function)
        taken = tensors_among((*args, *kwargs.values()))
        for tensor in taken:
            if self.known(tensor) is None and tensor is unwrapped(tensor):
                self._guard.keep_tensor(tensor)
        if isinstance(generator := kwargs.get("generator"), torch.Generator):
            self._guard.keep_generator(generator)
        self._written.clear()
        result = self._apply(function, args, kwargs, taken)
        if self.is_muted:
            return result
        if _TO_PYTHON.fullmatch(name) and not isinstance(result, torch.Tensor):
            self._tape.add(ops.TO_PYTHON, list(map(self.value_of, taken)), [], ops.short_name(name))
        elif name == "backward":
            self._backward = self._tape.add(name, list(map(self.value_of, taken)), [])
        elif name == ops.GRADIENT:
            if self._backward and result is not None and self.known(result) is None:
                self.bind(result, Value(self._tape.add(name, [Value(self._backward)], [shape_of(result)])))
        elif name.startswith("_foreach_"):  # one op for each place in its lists, as optimizers use it
            for place, made in enumerate(result or args[0]):
                own = tuple(arg[place] if isinstance(arg, list | tuple) else arg for arg in args)
                self._note_result(name.removeprefix("_foreach_"), own, kwargs, tensors_among(own), made)
        else:
            return self._note_result(name, args, kwargs, taken, result)
        return result

    def _note_result(
        self, name: str, args: Arguments, kwargs: Keywords, taken: list[torch.Tensor], result: Any
    ) -> Any:
        changed = [t for t in taken if storage_of(unwrapped(t)) in self._written] if self._written else []
        if name == "set_data":
            changed = taken[:1]
        if name in _TAKE_A_TEMPLATE:
            taken = taken[:1]
        made = tensors_among((result,)) or changed
        if not made or name == "_base":
            return result
        if not changed and any(result is tensor for tensor in taken):
            if "dropout" not in name:
                return result  # a conversion that had nothing to do
            # In evaluation it returns its input, whose other users must not seem to come after it.
            result = made[0] = result.view_as(result)
        self._note(name, args, kwargs, taken, made, changed)
        return result

    def _apply(
        self, function: Callable[..., Any], args: Arguments, kwargs: Keywords, taken: list[torch.Tensor]
    ) -> Any:
        """Real tensors move to the meta device only where they meet it, and can steer code till then."""
        if self._has_met_meta and len({tensor.is_meta for tensor in taken}) > 1:
            args, kwargs = tree_map_only(torch.Tensor, lambda tensor: tensor.to("meta"), (args, kwargs))
        return function(*args, **kwargs)

    def _note(
        self,
        name: str,
        args: Arguments,
        kwargs: Keywords,
        taken: list[torch.Tensor],
        made: list[torch.Tensor],
        changed: list[torch.Tensor],
    ) -> None:
        inputs = list(map(self.value_of, taken))
        on_variable = bool(inputs) and inputs[0].node in self._variables
        if on_variable and name in _SAME_VARIABLE:
            self.bind(made[0], inputs[0])
            return
        op = "set_" if name == "set_data" else ops.short_name(name)
        if op.rstrip("_") in _ARITHMETIC:
            inputs += [self._number(value) for value in args if isinstance(value, int | float)]
        if changed and changed[0] is taken[0] and on_variable and not ops.is_in_place(op):
            op += "_"
        node = self._tape.add(op, inputs, list(map(shape_of, made)))
        if arguments := _arguments_text(args, kwargs):
            node.definition.attr[ops.ARGUMENTS_ATTR].s = arguments.encode(errors="replace")
        for port, tensor in enumerate(made):
            before = self.known(tensor)
            if not (before and before.node in self._variables):
                self.bind(tensor, Value(node, port))
        for tensor in changed:
            if any(tensor is result for result in made):
                self._last_write[storage_of(unwrapped(tensor))] = node

    def _number(self, number: float) -> Value:
        node = self._tape.add(ops.CONSTANT, [], [])
        tensor = node.definition.attr["value"].tensor
        tensor.dtype = types_pb2.DT_DOUBLE
        tensor.double_val.append(number)
        return Value(node)


def _name_of(function: Any) -> str:
    """That of a function, of an op without its overload, or of a property such as `T`."""
    name = str(getattr(function, "__name__", type(function).__name__))
    if name in ("__get__", "__set__"):
        attribute = str(getattr(function.__self__, "__name__", "property"))
        if name == "__set__":
            return f"set_{attribute}"
        return ops.GRADIENT if attribute in ("grad", "_grad") else attribute
    return name.partition(".")[0]


def _arguments_text(args: Arguments, kwargs: Keywords) -> str:
    """The plain arguments, which say how an op takes its tensors."""
    texts = [_text(value) for value in args if not isinstance(value, torch.Tensor)]
    texts += [f"{key}={_text(value)}" for key, value in kwargs.items() if not isinstance(value, torch.Tensor)]
    return ", ".join(texts)[:_LONGEST_ARGUMENTS]


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_text, value[:_LONGEST_ARGUMENTS]))})"
    if isinstance(value, slice):
        return ":".join("" if end is None else _text(end) for end in (value.start, value.stop, value.step))
    is_plain = (
        value is None or value is ... or isinstance(value, int | float | str | torch.dtype | torch.device)
    )
    return str(value) if is_plain else type(value).__name__
