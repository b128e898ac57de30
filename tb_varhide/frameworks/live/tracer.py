"""What a back end does for a recorder: it turns running code into nodes. The recorder knows the modules."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef


class Nest(Protocol):
    """As `tf.nest` and `keras.tree`."""

    def flatten(self, structure: Any, /) -> list[Any]: ...

    def pack_sequence_as(self, structure: Any, leaves: list[Any], /) -> Any: ...


@dataclass(frozen=True)
class Input:
    name: str  # for its node
    shape: tuple[int | None, ...] | None
    dtype: str
    example: Any = None  # the array, tensor or spec that it was made from


@dataclass(frozen=True)
class Trace:
    graph_def: GraphDef  # each call is marked with `mark_call`
    variables: Sequence[tuple[Any, Sequence[str]]]  # each variable that was read or written, with its nodes
    outputs: Sequence[str]  # an input string for each tensor that the code returned
    notes: Sequence[str] = ()


class Tracer(ABC):
    """Serves one trace."""

    framework: str  # for `Recording.framework`
    variable_op: str  # for the node of a weight that nothing reads
    made_variables = False  # during the trace

    def __init__(self) -> None:
        self._thread = threading.get_ident()

    @abstractmethod
    def trace(
        self, run: Callable[[list[Any]], list[Any]], inputs: Sequence[Input], variables: Sequence[Any]
    ) -> Trace:
        """Call `run` with a tensor for each input, and leave every variable as it was.

        `variables` are those that the recorder found beforehand. `run` may read others, or make some.
        """

    @abstractmethod
    def call(self, module: int, names: Callable[[], Iterator[str]]) -> AbstractContextManager[None]:
        """The ops made meanwhile are one call of that module, in a scope with the first free of `names()`."""

    @abstractmethod
    def is_tensor(self, value: Any) -> bool: ...

    @abstractmethod
    def passed_on(self, tensor: Any) -> Any:
        """A result of the current call. If no op of the call made it, a copy that one does."""

    def flags(self, variable: Any) -> Mapping[str, Any]:
        """Further fields of the variable's `VariableFacts`."""
        return {}

    def is_tracing(self) -> bool:
        """False for code that runs meanwhile and is no part of this trace."""
        return threading.get_ident() == self._thread

    def as_input(self, value: Any) -> Input | None:
        """None for a constant of the trace. The name may be empty."""
        if isinstance(value, Input):
            return value
        is_array = hasattr(value, "shape") and hasattr(value, "dtype") and not hasattr(value, "assign")
        if not is_array or isinstance(value, np.generic | type):
            return None
        is_text = getattr(value.dtype, "kind", None) in ("O", "S", "U")
        dtype = "string" if is_text else str(getattr(value.dtype, "name", value.dtype)).rpartition(".")[2]
        return Input("", tuple(value.shape), dtype, value)

    def converted(self, function: Any) -> Any:
        """The user's code, as the back end's compiler would run it."""
        return function

    def as_is(self, function: Any) -> Any:
        """A recorder's own function, which that compiler must leave alone."""
        return function
