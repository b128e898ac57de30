"""A model's own train step, as something to record."""

from __future__ import annotations

import inspect
from typing import Any

from tb_varhide.frameworks.keras.live.objects import has_own
from tb_varhide.frameworks.live.subjects import Subject

_STEP_METHODS = ("train_step", "compute_loss", "compute_loss_and_updates")


def has_own_step(model: Any) -> bool:
    return any(hasattr(model, method) and has_own(model, method) for method in _STEP_METHODS)


def step_subject(model: Any, batch: Any) -> Subject:
    def train_step(data: Any) -> Any:
        if len(inspect.signature(model.train_step).parameters) == 1:
            return model.train_step(data)
        return _stateless_step(model, data)

    return Subject(train_step, (batch,), is_step=True)


def _stateless_step(model: Any, data: Any) -> Any:
    """On JAX a step takes the values of all variables, and returns their new values."""
    groups = [model.trainable_variables, model.non_trainable_variables]
    groups += [model.optimizer.variables if model.optimizer else [], model.metrics_variables]
    logs, state = model.train_step(tuple([variable.value for variable in group] for group in groups), data)
    for group, values in zip(groups, state, strict=True):
        for variable, value in zip(group, values, strict=True):
            variable.assign(value)
    return logs
