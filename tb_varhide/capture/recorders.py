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
_OF_JAX = ("flax.Module", "equinox.Module", "haiku.Module", "haiku.Transformed")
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
    if framework := next(_claiming(reached), None):
        return framework
    # On its own back end, a jitted function may yet call Keras layers that nothing leads to.
    is_plain_jax = not _keras_runs_on_jax() and not {"jax", "jaxlib"}.isdisjoint(map(_package_of, reached))
    if is_plain_jax or any(derives_from(value, *_OF_JAX) for value in reached):
        raise VarhideError("Flax and plain JAX are not supported; of JAX models, only those of Keras are")
    return "keras" if only_keras else _FALLBACK


def _keras_runs_on_jax() -> bool:
    return "keras.src.backend.jax" in sys.modules


def _package_of(value: Any) -> str:
    """Of a Python module such as `jnp`, or of an object's class."""
    name = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
    return str(name).partition(".")[0]


def _claiming(values: list[Any]) -> Iterator[str]:
    return (name for name, classes in RECORDERS.items() if any(derives_from(v, *classes) for v in values))
