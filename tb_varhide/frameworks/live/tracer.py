"""What a back end does for a recorder: it turns running code into nodes. The recorder knows the modules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from tensorboard.compat.proto.graph_pb2 import GraphDef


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

    def flags(self, variable: Any) -> Mapping[str, str]:
        """Further fields of the variable's `VariableFacts`."""
        return {}
