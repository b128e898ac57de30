"""Which tracer serves which back end of Keras 3."""

from __future__ import annotations

from collections.abc import Sequence
from pkgutil import resolve_name

from tb_varhide.frameworks.keras.live.hooks import watching_layers
from tb_varhide.frameworks.keras.live.library import KerasLibrary
from tb_varhide.frameworks.keras.live.objects import keras_3, keras_version
from tb_varhide.frameworks.live.attributes import keeping_attributes
from tb_varhide.frameworks.live.members import within_reach
from tb_varhide.frameworks.live.stack import Stack
from tb_varhide.frameworks.live.subjects import Subject

# Each has the `libraries` and `hooks` that its back end adds.
# TensorFlow has modules of its own, and so a recorder of its own.
TRACERS = {
    "jax": "tb_varhide.frameworks.jax.live.tracer:JaxTracer",
    "torch": "tb_varhide.frameworks.pytorch.live.keras_tracer:KerasTracer",
}


def backend_of(subjects: Sequence[Subject]) -> str:
    """Keras 2 runs on TensorFlow, whatever a Keras 3 beside it runs on."""
    keras = keras_3()
    if keras is None or (backend := str(keras.backend.backend())) == "tensorflow":
        return "tensorflow"
    versions = (keras_version(value) for subject in subjects for value in within_reach(subject.model))
    return "tensorflow" if next(filter(None, versions), 3) == 2 else backend


def stack_of(backend: str) -> Stack:
    tracer = resolve_name(TRACERS[backend])
    libraries, hooks = (
        [KerasLibrary(), *tracer.libraries],
        [watching_layers, keeping_attributes, *tracer.hooks],
    )
    return Stack(tracer, keras_3().tree, libraries, hooks)
