"""A first share of the generated programs. tests/stacks/oracle has more."""

import pytest

from tests.oracle.trials import assert_true_answers


@pytest.mark.parametrize(
    ("builder", "seeds"),
    [
        ("reference", range(3, 15)),
        ("reference", [1218, 1246, 1720]),  # batch norm in a loop; sparse Adam; a call in a layer's scope
        ("reference", [20204, 20572]),  # a layer `gradients/MatMul_grad`; a module and a conditional `cond`
        ("resource", range(15, 25)),
        ("keras", range(27, 32)),
        ("tf-keras", range(35, 39)),
        ("tf-keras", [3293, 3338]),  # a layer named `cond`; a power iteration in a loop
    ],
)
def test_reports_match_the_truth(builder, seeds):
    assert_true_answers(builder, seeds)
