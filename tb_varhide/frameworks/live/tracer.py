"""What a back end does for a recorder: it turns running code into nodes. The recorder knows the modules."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_varhide.model.recording import BlindSpot
from tb_varhide.model.tensors import Shape


@dataclass(frozen=True)
class Input:
    name: str  # for its node
    shape: tuple[int | None, ...] | None
    dtype: str
    example: Any = None  # the array, tensor or spec that it was made from


def with_stand_ins_stated(trace: Trace, inputs: Sequence[Input], batch: int) -> Trace:
    """For a trace that needed a size wherever `inputs` leave one free."""
    shapes = [given.shape for given in inputs if given.shape]
    return replace(
        trace,
        stand_in_batch=batch if any(shape[0] is None for shape in shapes) else None,
        has_stand_in_sizes=any(None in shape[1:] for shape in shapes),
    )


@dataclass(frozen=True)
class Trace:
    graph_def: GraphDef  # each call is marked with `mark_call`
    variables: Sequence[tuple[Any, Sequence[str]]]  # each variable that was read or written, with its nodes
    outputs: Sequence[str]  # an input string for each tensor that the code returned
    notes: Sequence[str] = ()
    blind_spots: Sequence[BlindSpot] = ()
    # By the id of each optimizer that is known to have stepped, the variables that it was given.
    optimized: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    states_cuts: bool = False
    stand_in_batch: int | None = None
    has_stand_in_sizes: bool = False
    mode: str | None = None  # where the modules themselves have one: "" if they differ


class Tracer(ABC):
    """Serves one trace."""

    framework: str  # for `Recording.framework`
    variable_op: str  # for the node of a weight that nothing reads
    made_variables = False  # during the trace
    module_names: Container[str] = ()  # the second call of `dense` must not pass for the layer `dense_1`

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
    def call(self, module: int, name: str) -> AbstractContextManager[None]:
        """The ops made meanwhile are one call of that module, in a scope that asks for `name`."""

    @abstractmethod
    def is_tensor(self, value: Any) -> bool: ...

    @abstractmethod
    def passed_on(self, tensor: Any) -> Any:
        """A result of the current call. If no op of the call made it, a copy that one does."""

    def returned(self, result: Any) -> Any:
        """The part of a subject's result that counts as its outputs."""
        return result

    def shape_of(self, tensor: Any) -> Shape | None:
        try:
            return tuple(size if isinstance(size, int) else -1 for size in tensor.shape)
        except (TypeError, ValueError, RuntimeError):  # it has no rank, or is ragged
            return None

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
