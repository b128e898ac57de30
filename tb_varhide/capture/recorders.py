"""Which framework records which objects."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.live.members import within_reach
from tb_varhide.frameworks.live.subjects import Subject, derives_from, explained

# The classes that each framework's `live` package records. It has `record(subjects) -> Recorded`, and
# `log(subjects, write)` if it logs more than that graph. Keras is first: its layers are also their back
# end's modules. TensorFlow takes the rest.
RECORDERS = {
    "keras": ("keras.Layer", "tf_keras.Layer"),
    "pytorch": ("torch.Module",),
    "tensorflow": ("tensorflow.Module", "tensorflow.ConcreteFunction"),
}
_FALLBACK = "tensorflow"


def recorder_for(subjects: Sequence[Subject]) -> ModuleType:
    frameworks = {_framework_of(subject.model) for subject in subjects}
    if frameworks == {"keras", _FALLBACK}:  # the Keras recorder knows its back end's modules too
        frameworks = {"keras"}
    if len(frameworks) > 1:
        raise VarhideError(f"one graph cannot hold models of both {' and '.join(sorted(frameworks))}")
    with explained(f"cannot trace {subjects[0].title}"):
        return import_module(f"tb_varhide.frameworks.{frameworks.pop()}.live")


def is_module(value: object) -> bool:
    return next(_claiming([value]), None) is not None


def _framework_of(model: Any) -> str:
    """A function belongs to the framework of the modules that it refers to."""
    only_keras = "keras" in sys.modules and not sys.modules.get("tensorflow")
    reached = [model] if is_module(model) else list(within_reach(model))
    return next(_claiming(reached), "keras" if only_keras else _FALLBACK)


def _claiming(values: list[Any]) -> Iterator[str]:
    return (name for name, classes in RECORDERS.items() if any(derives_from(v, *classes) for v in values))
