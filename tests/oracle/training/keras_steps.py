"""A plan as a `fit`: logged by `GraphLogger`, and judged by what that same `fit` moved."""

import importlib
import tempfile
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

import tb_varhide
from tests.oracle.builders.keras_networks import keras_2
from tests.oracle.training.judge import Run, Weight
from tests.oracle.training.keras_models import (
    HOLDERS,
    backend_of,
    functional,
    make_block,
    own_step,
    parameters_of,
    subclassed,
)
from tests.oracle.training.plans import BATCH, STEPS, WIDTH

X, Y = np.random.default_rng(1).normal(size=(2, BATCH * STEPS, WIDTH)).astype("float32")


def in_keras_2(plan):
    return _run(keras_2(), plan)


def in_keras_3(plan):
    return _run(importlib.import_module("keras"), plan)


def _expressible(plan, backend):
    """Without what Keras refuses, as on JAX a step that has more state than its one optimizer's."""
    if backend == "jax":
        blocks = [
            replace(b, optimizers=(0,) if b.optimizers and not b.replaced else (), replaced=False)
            for b in plan.blocks
        ]
        plan = replace(
            plan, blocks=tuple(blocks), rules=plan.rules[:1], never_steps=plan.never_steps and None
        )
    flips = [block for block in plan.blocks if block.flips_late]
    is_refused = flips if backend == "jax" else backend == "torch" and any(block.frozen for block in flips)
    return replace(plan, has_run=plan.has_run and bool(flips) and not is_refused, optimizes_a_copy=False)


def _needs_own_step(plan):
    is_special = any(b.follows or b.replaced or not (b.optimizers or b.frozen) for b in plan.blocks)
    return is_special or len(plan.rules) > 1 or plan.never_steps is not None or plan.idiom % 4 == 3


def _optimizer(keras, plan, rule, is_own_step):
    optimizers = keras.optimizers
    rate, options = 0.05 if rule in ("sgd", "momentum") else 0.01, {}
    if "warm_up" in plan.habits:
        rate = optimizers.schedules.PolynomialDecay(0.0, 1, rate)
    if "clip" in plan.habits:
        options["global_clipnorm"] = 1.0
    if "accumulate" in plan.habits and hasattr(keras, "ops"):
        options["gradient_accumulation_steps"] = 2
    make = {
        "sgd": optimizers.SGD,
        "momentum": partial(optimizers.SGD, momentum=0.9),
        "adam": optimizers.Adam,
        "adamw": optimizers.AdamW,
        "rmsprop": optimizers.RMSprop,
    }
    optimizer = make[rule](rate, **options)
    if "scale_loss" in plan.habits and not is_own_step:
        return keras.mixed_precision.LossScaleOptimizer(optimizer, initial_scale=4.0)
    return optimizer


def _blocks(keras, plan):
    return {block.name: make_block(keras, block.kind, block.name) for block in plan.blocks}


def _values(weights):
    return [np.array(weight.numpy()) for weight in weights]


def _moved(blocks, train):
    """For each block, whether each of its parameters changes."""
    before = {name: _values(parameters_of(block)) for name, block in blocks.items()}
    train()
    after = {name: _values(parameters_of(block)) for name, block in blocks.items()}
    return {
        name: [not np.array_equal(*pair) for pair in zip(before[name], after[name], strict=True)]
        for name in blocks
    }


def _with_gradient(keras, plan):
    """What plain descent moves in a twin of the model, with nothing frozen."""
    blocks = _blocks(keras, plan)
    twin = subclassed(keras, plan, blocks)
    twin.compile(keras.optimizers.SGD(1.0), "mse", run_eagerly=True)
    return _moved(blocks, lambda: twin.train_on_batch(X[:BATCH], Y[:BATCH]))


def _run(keras, plan):
    plan = _expressible(plan, backend_of(keras))
    keras.utils.set_random_seed(0)
    blocks, is_own_step = _blocks(keras, plan), _needs_own_step(plan)
    optimized = blocks | {
        b.name: make_block(keras, b.kind, f"old_{b.name}") for b in plan.blocks if b.replaced
    }
    holders = {n: holder for n, holder in enumerate(HOLDERS[: len(plan.rules)]) if n != plan.never_steps}

    def given():
        return {
            holder: [w for b in plan.blocks if n in b.optimizers for w in optimized[b.name].trainable_weights]
            for n, holder in holders.items()
        }

    for block in plan.blocks:
        blocks[block.name].trainable = not block.frozen
    if is_own_step:
        twins = [(blocks[block.name], blocks[block.teaches]) for block in plan.blocks if block.follows]
        averaged = [pair for both in twins for pair in zip(*map(parameters_of, both), strict=True)]
        model = subclassed(keras, plan, blocks, own_step(keras, given, averaged))
    else:
        model = (functional if plan.idiom % 2 else subclassed)(keras, plan, blocks)
    first, *second = (_optimizer(keras, plan, rule, is_own_step) for rule in plan.rules)
    model.compile(first, "mse", steps_per_execution=2 if "fast" in plan.habits else 1)
    if second:
        model.second_optimizer = second[0]
    fit = partial(model.fit, X, Y, batch_size=BATCH, verbose=0)

    def build_optimizers():
        for holder, weights in given().items() if is_own_step else ():
            getattr(model, holder).build(weights)

    with tempfile.TemporaryDirectory() as logdir, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        if plan.has_run or not hasattr(keras, "ops"):
            build_optimizers()
        if plan.has_run:
            fit()
        for block in plan.blocks:
            blocks[block.name].trainable = not block.ends_frozen
        if not plan.has_run and hasattr(keras, "ops"):
            build_optimizers()
        moved = _moved(blocks, partial(fit, callbacks=[tb_varhide.GraphLogger(logdir)]))
        facts = tb_varhide.inspect(logdir).to_json()
        with_gradient = _with_gradient(keras, plan)
    held = set(map(id, model.weights))
    weights = [
        Weight(
            getattr(weight, "path", None) or weight.name.removesuffix(":0"),
            block,
            not block.ends_frozen,
            with_gradient[block.name][place],
            moved[block.name][place],
            tuple(
                h
                for n, h in holders.items()
                if not is_own_step or (n in block.optimizers and not block.replaced)
            ),
        )
        for block in plan.blocks
        for place, weight in enumerate(parameters_of(blocks[block.name]))
        if id(weight) in held
    ]
    return Run(plan, weights, {"fit": facts}, _faults_in_warnings(caught, facts))


def _faults_in_warnings(caught, facts):
    ours = [warning for warning in caught if str(warning.message).startswith("GraphLogger")]
    failures = [str(warning.message) for warning in ours if warning.category.__name__ != "FindingsWarning"]
    if len(ours) - len(failures) != bool(facts["findings"]):
        failures.append(f"{len(ours) - len(failures)} warnings tell of {len(facts['findings'])} findings")
    return tuple(failures)
