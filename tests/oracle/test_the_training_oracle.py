"""The judge of training steps must notice a wrong report, and the plans must hold every mistake."""

from dataclasses import replace

import pytest

from tests.oracle.training.judge import Run, Weight, faults
from tests.oracle.training.plans import CUTTING, IDLE, KINDS, SOUND, Block, Plan, generate

HEAD, BODY = Block("head"), Block("body", optimizers=())
TRAINED = Weight("head.w", HEAD, True, True, True, ("optimizer",))
FORGOTTEN = Weight("body.w", BODY, True, True, False, ())


def checks(verdict="no_optimizer", holder="optimizer", named=("body.w",), is_correct=False):
    facts = {
        "variables": [
            {"name": "head.w", "training": "trains", "updated_by_holders": [holder]},
            {"name": "body.w", "training": verdict, "updated_by_holders": []},
        ],
        "findings": [{"kind": "never_updated", "message": "", "variables": named}],
    }
    plan = replace(Plan((BODY, HEAD)), is_correct=is_correct)
    return [check for _, check, _ in faults(Run(plan, [TRAINED, FORGOTTEN], {"step": facts}))]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, []),
        ({"verdict": "trains"}, ["verdicts"]),
        ({"verdict": "no_gradient"}, ["verdicts"]),
        ({"verdict": None}, ["verdicts"]),
        ({"holder": "other"}, ["writers"]),
        ({"named": ()}, ["findings"]),
        ({"named": ("body.w", "head.w")}, ["findings"]),
        ({"is_correct": True}, ["findings"]),
    ],
)
def test_a_wrong_report_is_noticed(change, expected):
    assert checks(**change) == expected


def test_the_plans_hold_every_kind_of_block_and_mistake():
    plans = list(map(generate, range(300)))
    blocks = [block for plan in plans for block in plan.blocks]
    assert {block.kind for block in blocks} == set(KINDS)
    assert {block.wiring for block in blocks} >= {*SOUND, *CUTTING, *IDLE, "trained_target"}
    assert {block.frozen for block in blocks if block.flips_late} == {False, True}
    assert {block.optimizers for block in blocks} == {(), (0,), (1,), (0, 1)}
    assert any(block.replaced for block in blocks)
    assert any(plan.optimizes_a_copy for plan in plans)
    assert 100 < sum(plan.is_correct for plan in plans) < 200
