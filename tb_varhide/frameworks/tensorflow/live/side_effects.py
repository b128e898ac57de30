"""Undo what running a model's Python code leaves behind."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from tb_varhide.frameworks.keras.live.objects import keras_version
from tb_varhide.frameworks.tensorflow.live.objects import Owner
from tb_varhide.frameworks.tensorflow.live.scopes import replaced


@contextmanager
def random_state_kept(owners: list[Owner]) -> Iterator[list[Any]]:
    """Yields the variables made meanwhile. Their draws stand, or the next model would repeat them."""
    created: list[Any] = []

    def note(make: Any, **options: Any) -> Any:
        created.append(make(**options))
        return created[-1]

    python_state, numpy_state = random.getstate(), np.random.get_state()
    # Keras 2 advances a layer's seed in Python, each time that the layer is traced.
    generators = [(o.value, dict(vars(o.value))) for o in owners if keras_version(o.value, "RandomGenerator")]
    try:
        with tf.variable_creator_scope(note):
            yield created
    finally:
        if not created:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
            for generator, state in generators:
                vars(generator).update(state)


@contextmanager
def losses_kept(owners: list[Owner]) -> Iterator[None]:
    """A call replaces `model.losses`, and a training loop may be about to read those of its own call."""
    with ExitStack() as stack:
        for layer in (owner.value for owner in owners):
            if keras_version(layer) == 3:
                stack.enter_context(replaced(layer, "_losses", []))
                stack.enter_context(replaced(layer, "_loss_ids", set()))
            elif keras_version(layer) == 2:
                stack.enter_context(replaced(layer._thread_local, "_eager_losses", []))
        yield
