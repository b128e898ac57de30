"""A model's train step, as something to record."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

from tb_varhide.errors import VarhideError
from tb_varhide.frameworks.keras.live.objects import (
    has_forward_pass,
    has_own,
    is_keras,
    keras_3,
    keras_version,
    symbolic_inputs,
)
from tb_varhide.frameworks.live.nests import leaf_names
from tb_varhide.frameworks.live.patching import replaced
from tb_varhide.frameworks.live.subjects import Subject

_STEP_METHODS = ("train_step", "compute_loss", "compute_loss_and_updates")


def has_own_step(model: Any) -> bool:
    return any(hasattr(model, method) and has_own(model, method) for method in _STEP_METHODS)


def step_subject(
    model: Any, batch: Any, around: Callable[[], AbstractContextManager[None]] = nullcontext
) -> Subject:
    def train_step(data: Any) -> Any:
        with _loss_in_one_scope(model), around():
            if len(inspect.signature(model.train_step).parameters) == 1:
                return model.train_step(data)
            return _stateless_step(model, data)

    names = () if has_own(model, "train_step") else _input_names(model, batch)
    return Subject(
        train_step, (batch,), step_of=model, is_stock_step=not has_own_step(model), input_names=names
    )


def runnable(subject: Subject) -> Subject:
    """A model that only defines how it trains, such as a GAN, stands for its step."""
    model = subject.model
    if not is_keras(model, "Model") or has_forward_pass(model) or not has_own(model, "train_step"):
        return subject
    only_step = f"{subject.title} has a train_step and no call"
    if subject.example_inputs is None:
        raise VarhideError(f"{only_step}; pass a batch as example_inputs")
    if not (model.compiled if keras_version(model) == 3 else model._is_compiled):
        raise VarhideError(f"{only_step}; compile it first")
    return replace(step_subject(model, subject.example_inputs), name=subject.name)


def _stateless_step(model: Any, data: Any) -> Any:
    """On JAX a step takes the values of all variables, and returns their new values."""
    groups = [model.trainable_variables, model.non_trainable_variables]
    groups += [model.optimizer.variables if model.optimizer else [], model.metrics_variables]
    logs, state = model.train_step(tuple([variable.value for variable in group] for group in groups), data)
    for group, values in zip(groups, state, strict=True):
        for variable, value in zip(group, values, strict=True):
            variable.assign(value)
    return logs


def _loss_in_one_scope(model: Any) -> AbstractContextManager[None]:
    """On TensorFlow its terms and regularizers would lie about the picture, each under a name of its own."""
    if not hasattr(model, "distribute_strategy") or has_own_step(model):
        return nullcontext()
    compute_loss = model.compute_loss

    @functools.wraps(compute_loss)
    def scoped(*args: Any, **kwargs: Any) -> Any:
        with sys.modules["tensorflow"].name_scope("loss"):
            return compute_loss(*args, **kwargs)

    return replaced(model, "compute_loss", scoped)


def _input_names(model: Any, batch: Any) -> list[str]:
    """Those of the model's `Input`s, and else those of the arguments of `fit`."""
    nest = keras_3().tree if keras_version(model) == 3 else sys.modules["tensorflow"].nest
    x, *others = batch if isinstance(batch, tuple | list) else [batch]
    names, declared = leaf_names(x, "x", nest), symbolic_inputs(model)
    if isinstance(x, Mapping):
        names = [name.removeprefix("x_") for name in names]
    elif declared is not None and len(nest.flatten(declared)) == len(names):
        names = [tensor._keras_history[0].name for tensor in nest.flatten(declared)]
    for part, name in zip(others, ("y", "sample_weight"), strict=False):
        names += leaf_names(part, name, nest)
    return names
