"""Running a seed's training program, and judging what is said of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pkgutil import resolve_name

from tests.oracle.failures import Failure
from tests.oracle.training.judge import faults
from tests.oracle.training.plans import Plan, generate

# Each takes a plan and gives a `Run`.
BUILDERS = {
    "torch-steps": "pytorch_steps:run",
    "keras-steps": "keras_steps:in_keras_3",
    "tf-keras-steps": "keras_steps:in_keras_2",
}


def trial(builder: str, seed: int) -> list[Failure]:
    return examine(builder, generate(seed))


def examine(builder: str, plan: Plan) -> list[Failure]:
    run = resolve_name(f"tests.oracle.training.{BUILDERS[builder]}")(plan)
    return [Failure(plan, *fault) for fault in faults(run)]


def reduced(builder: str, failures: list[Failure]) -> list[Failure]:
    """Those of the smallest plan that fails the first one's check."""
    for plan in _simpler(failures[0].program):
        if alike := [failure for failure in examine(builder, plan) if failure.check == failures[0].check]:
            return reduced(builder, alike)
    return failures


def _simpler(plan: Plan) -> Iterator[Plan]:
    needed = {block.teaches for block in plan.blocks}
    needed |= {plan.blocks[0].name} if len(plan.rules) > 1 else set()  # by the second optimizer
    for block in plan.blocks[:-1]:
        if block.name not in needed:
            yield replace(plan, blocks=tuple(other for other in plan.blocks if other is not block))
    for habit in plan.habits:
        yield replace(plan, habits=tuple(other for other in plan.habits if other != habit))
    if set(plan.rules) != {"sgd"}:
        yield replace(plan, rules=("sgd",) * len(plan.rules))
    if any(block.kind != "dense" for block in plan.blocks):
        yield replace(plan, blocks=tuple(replace(block, kind="dense") for block in plan.blocks))
