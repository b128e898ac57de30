"""The step that `fit` runs on a compiled model, with Keras's own losses, regularizers and metrics."""

import importlib

from tests.oracle.builders import tf_math
from tests.oracle.builders.keras_model import whole_model
from tests.oracle.builders.keras_networks import Networks, keras_2
from tests.oracle.builders.keras_step import built_optimizer, step_views
from tests.oracle.description import Choice, Input, Loop
from tests.oracle.forward import inputs_of
from tests.oracle.truth import is_well_formed
from tests.oracle.variants import for_fitting

_LOSSES = {"square": "mse", "abs": "mae", "entropy": "categorical_crossentropy", "max": "huber"}


def in_keras_2(program, folder):
    return _views(keras_2(), for_fitting(program))


def in_keras_3(program, folder):
    return _views(importlib.import_module("keras"), for_fitting(program))


def _views(keras, program):
    if not is_well_formed(program):  # all its layers are frozen
        return
    (objective,) = program.objectives
    optimizer = objective.optimizer
    networks = Networks(
        keras,
        program,
        kernel_regularizer="l2" if optimizer.penalty else None,
        activity_regularizer="l1"
        if optimizer.penalty == "joint" and not _has_control_flow(program)
        else None,
        kernel_constraint="max_norm" if optimizer.clips_weights else None,
    )
    model = whole_model(networks)
    solver = built_optimizer(keras, program, optimizer, model.trainable_weights)
    if "loss_scale" in program.habits:
        solver = keras.mixed_precision.LossScaleOptimizer(solver)
    model.compile(solver, [_LOSSES[objective.reduction]] * len(objective.terms), jit_compile=False)
    batch = tuple(map(tf_math.spec, inputs_of(program))), (tf_math.spec(Input()),) * len(objective.terms)
    yield from step_views(keras, program, model.train_step, (batch,), networks.variables, has_metrics=True)


def _has_control_flow(program):
    """A loss that a layer adds cannot leave a loop or a branch."""
    return any(isinstance(value, Loop | Choice) for value in program.values)
