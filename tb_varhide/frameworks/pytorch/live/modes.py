"""See each op once, at the level that the model's author wrote it.

The function mode sees `linear` and `batch_norm`. The dispatch mode below it sees what they write to, and the
ops of code that is not Python, such as TorchScript. PyTorch picks other kernels under a dispatch mode, so a
real training step runs without one.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from tb_varhide.frameworks.pytorch.live.tensors import tensors_among

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
OnOp = Callable[[Callable[..., Any], Arguments, Keywords], Any]

# Their schemas do not say that a normalization writes to these.
_STATISTICS = ("running_mean", "running_var")
# The commonest of PyTorch's own ops that write to no argument but `out`.
_READERS = frozenset(
    getattr(owner, name)
    for owner, names in (
        (torch, "addmm matmul tanh pow conv2d relu"),
        (torch.nn.functional, "linear gelu layer_norm softmax scaled_dot_product_attention"),
        (torch.Tensor, "view view_as reshape transpose permute split contiguous add mul"),
    )
    for name in names.split()
)
_PLAIN = frozenset((torch.Tensor, torch.nn.Parameter))


class _Innermost(threading.local):
    """A look within a watched block is no part of the training."""

    interceptor: Interceptor | None = None


_INNERMOST = _Innermost()


class Interceptor:
    """`on_op` runs each outermost op in its stead. `on_write` is told of a tensor before it changes."""

    def __init__(self, on_op: OnOp, on_write: Callable[[torch.Tensor], None] | None) -> None:
        self.on_op, self.on_write = on_op, on_write
        self.is_busy = False  # within an op, or within the recorder's own work
        self._functions = _Functions(self)

    @property
    def is_current(self) -> bool:
        """Whether it sees the ops of the calling thread."""
        return _INNERMOST.interceptor is self

    @contextmanager
    def active(self) -> Iterator[None]:
        outer = _INNERMOST.interceptor
        with _Dispatches(self) if self.on_write else nullcontext():
            torch._C._push_on_torch_function_stack(self._functions)
            _INNERMOST.interceptor = self
            try:
                yield
            finally:
                _INNERMOST.interceptor = outer
                _remove(self._functions)

    def run(self, function: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
        if self.is_busy or _INNERMOST.interceptor is not self:
            return function(*args, **kwargs)
        self.is_busy = True
        try:
            return self.on_op(function, args, kwargs)
        finally:
            self.is_busy = False

    def spared_if_it_only_reads(
        self, function: Callable[..., Any], taken: list[torch.Tensor], kwargs: Keywords
    ) -> AbstractContextManager[object]:
        """Spares an op that can tell of no write the dispatch mode, which costs more than most ops do."""
        only_reads = function in _READERS and "out" not in kwargs and _PLAIN.issuperset(map(type, taken))
        is_alone = only_reads and self.on_write and torch._C._len_torch_dispatch_stack() == 1
        return torch._C._DisableTorchDispatch() if is_alone else nullcontext()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For the recorder's own work with tensors."""
        was_busy, self.is_busy = self.is_busy, True
        try:
            yield
        finally:
            self.is_busy = was_busy

    @contextmanager
    def absent(self) -> Iterator[None]:
        """For code that asks whether a mode is on."""
        _remove(self._functions)
        try:
            yield
        finally:
            torch._C._push_on_torch_function_stack(self._functions)

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """From within `on_op`, for an op that runs the user's functions."""
        self.is_busy = False
        try:
            with self._functions:
                yield
        finally:
            self.is_busy = True


def _remove(mode: TorchFunctionMode) -> None:
    """A watch may step aside while a mode that came later is still on."""
    later = []
    while torch._C._len_torch_function_stack() and (top := torch._C._pop_torch_function_stack()) is not mode:
        later.append(top)
    for other in reversed(later):
        torch._C._push_on_torch_function_stack(other)


class _Functions(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, interceptor: Interceptor) -> None:
        super().__init__()
        self._interceptor = interceptor

    def __torch_function__(
        self, func: Any, types: tuple[type, ...], args: Arguments = (), kwargs: Keywords | None = None
    ) -> Any:
        if types and not all(issubclass(cls, torch.Tensor) for cls in types):
            return NotImplemented  # a stand-in such as Keras's `Variable` calls again, with its tensor
        return self._interceptor.run(func, args, kwargs or {})


class _Dispatches(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, interceptor: Interceptor) -> None:
        super().__init__()
        self._interceptor = interceptor

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or PyTorch imports its compiler, which takes seconds

    def __torch_dispatch__(
        self, func: Any, types: object, args: Arguments = (), kwargs: Keywords | None = None
    ) -> Any:
        interceptor, keywords = self._interceptor, kwargs or {}
        if not (written := _written_arguments(func)):
            return interceptor.run(func, args, keywords)

        def announced(*args: Any, **kwargs: Any) -> Any:
            assert interceptor.on_write is not None
            for tensor in tensors_among(
                args[at] if at < len(args) else kwargs.get(key) for at, key in written
            ):
                interceptor.on_write(tensor)
            return func(*args, **kwargs)

        announced.__name__ = func.__name__
        return interceptor.run(announced, args, keywords)


@cache
def _written_arguments(op: Any) -> tuple[tuple[int, str], ...]:
    arguments = op._schema.arguments if hasattr(op, "_schema") else ()
    return tuple(
        (place, argument.name)
        for place, argument in enumerate(arguments)
        if (argument.alias_info and argument.alias_info.is_write) or argument.name in _STATISTICS
    )
