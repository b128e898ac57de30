"""What a recorder is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.model.stored import ModelGraph


@dataclass(frozen=True, eq=False)
class Subject:
    """A model, method or function to record. Several go into one graph, so that what they share shows."""

    model: Any
    example_inputs: Any = None  # as the user gave them
    name: str | None = None  # its key in a dict of models, which replaces its own name
    step_of: Any = None  # the model whose train step this function runs
    is_stock_step: bool = False  # its library's own step, which runs that model and nothing else
    is_partial: bool = False  # if it raises, the graph ends there
    input_names: Sequence[str] = ()  # one for each leaf of the example

    @property
    def is_step(self) -> bool:
        return self.step_of is not None

    @property
    def title(self) -> str:
        return self.name or str(getattr(self.model, "__name__", type(self.model).__name__))


@dataclass(frozen=True)
class Recorded:
    graph: ModelGraph
    objects: Mapping[str, Any] = field(default_factory=dict)  # the object behind each stated module's path


def derives_from(value: object, *classes: str) -> bool:
    """Each class is a top-level package and a class name, as in "torch.Module". Nothing is imported."""
    cls: Any = type(value)
    return not _lineage(cls).isdisjoint(classes)


@lru_cache(maxsize=1024)
def _lineage(cls: Any) -> frozenset[str]:
    return frozenset(f"{str(base.__module__).partition('.')[0]}.{base.__name__}" for base in cls.__mro__)


@contextmanager
def explained(failure: str, where: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """The user's code may raise anything, at any length; the original stays attached as the cause."""
    try:
        yield
    except VarhideError:
        raise
    except Exception as error:
        raise VarhideError("; ".join(filter(None, [f"{failure}: {_gist(error)}", where()]))) from error


def _gist(error: Exception) -> str:
    # AutoGraph puts a traceback ahead of the message.
    staged = getattr(error, "ag_error_metadata", None)
    text = f"{type(error).__name__}: {error}" if staged is None else staged.cause_message
    return " ".join(text.replace("\x1b[1m", "").replace("\x1b[0m", "").split())[:300]
